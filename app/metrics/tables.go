package metrics

import "github.com/prometheus/client_golang/prometheus"

// IndexHook shows how many indexes are yet to be built. Call it once.
func (m *Metrics) IndexHook() func(indexes int) {
	missing := m.add.NewGauge(prometheus.GaugeOpts{
		Name: "likelock_indexes_missing", Help: "Indexes that are yet to be built, counting one for each partition.",
	})
	return func(indexes int) { missing.Set(float64(indexes)) }
}

// RetentionHook counts the rare keywords that were removed. Call it once.
func (m *Metrics) RetentionHook() func(keywords int64) {
	removed := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_keywords_removed_total", Help: "Rare keywords that --search-retention has removed.",
	})
	return func(keywords int64) { removed.Add(float64(keywords)) }
}
