package metrics

import "github.com/prometheus/client_golang/prometheus"

// counterBy adds a counter with one label, and returns a look-up of its series. Those for values
// start at zero, because an alert on increase() misses a first event unless it has seen the zero.
func counterBy[T ~string](m *Metrics, opts prometheus.CounterOpts, label string, values ...T) func(T) prometheus.Counter {
	counters := m.add.NewCounterVec(opts, []string{label})
	of := func(value T) prometheus.Counter { return counters.WithLabelValues(string(value)) }
	for _, value := range values {
		of(value)
	}
	return of
}

// gaugeIf adds a gauge that is 1 at each scrape for which holds returns true, and otherwise 0.
func (m *Metrics) gaugeIf(opts prometheus.GaugeOpts, holds func() bool) {
	m.add.NewGaugeFunc(opts, func() float64 {
		if holds() {
			return 1
		}
		return 0
	})
}
