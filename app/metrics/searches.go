package metrics

import "github.com/prometheus/client_golang/prometheus"

// FloorMissHook counts the searches that should have counted towards the floor, and did not. Call it once.
func (m *Metrics) FloorMissHook() func(searches int) {
	missed := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_search_floor_misses_total", Help: "Searches that were counted, but could not be counted towards --search-min-members.",
	})
	return func(searches int) { missed.Add(float64(searches)) }
}

// RetentionHook counts the rare keywords that were removed. Call it once.
func (m *Metrics) RetentionHook() func(keywords int64) {
	removed := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_keywords_removed_total", Help: "Rare keywords that --search-retention has removed.",
	})
	return func(keywords int64) { removed.Add(float64(keywords)) }
}
