package metrics

import "github.com/prometheus/client_golang/prometheus"

// IndexHook shows how many indexes are absent or invalid. Call it once.
func (m *Metrics) IndexHook() func(indexes int) {
	missing := m.add.NewGauge(prometheus.GaugeOpts{
		Name: "likelock_indexes_missing", Help: "Indexes of the schema that are absent or invalid.",
	})
	return func(indexes int) { missing.Set(float64(indexes)) }
}
