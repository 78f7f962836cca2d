package metrics

import "github.com/prometheus/client_golang/prometheus"

// IndexHook shows how many indexes are yet to be built. Call it once.
func (m *Metrics) IndexHook() func(indexes int) {
	missing := m.add.NewGauge(prometheus.GaugeOpts{
		Name: "likelock_indexes_missing", Help: "Indexes that are yet to be built, counting one for each partition.",
	})
	return func(indexes int) { missing.Set(float64(indexes)) }
}
