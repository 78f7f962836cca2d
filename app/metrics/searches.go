package metrics

import "github.com/prometheus/client_golang/prometheus"

// FloorMissHook counts the searches that should have counted towards the floor, and did not. Call it once.
func (m *Metrics) FloorMissHook() func(searches int) {
	missed := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_search_floor_misses_total", Help: "Searches that were counted, but could not be counted towards --search-min-members.",
	})
	return func(searches int) { missed.Add(float64(searches)) }
}

// SearchQuotaHook counts the searches that were over their caller's quota of keywords. Call it once.
func (m *Metrics) SearchQuotaHook() func() {
	return m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_searches_over_quota_total",
		Help: "Searches that were not counted, because their caller had too many different keywords in an hour.",
	}).Inc
}

// RetentionHook counts the rare keywords that were removed. Call it once.
func (m *Metrics) RetentionHook() func(keywords int64) {
	removed := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_keywords_removed_total", Help: "Rare keywords that --search-retention has removed.",
	})
	return func(keywords int64) { removed.Add(float64(keywords)) }
}
