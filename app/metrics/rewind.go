package metrics

import "github.com/prometheus/client_golang/prometheus"

// RewindHook counts the signs that PostgreSQL has gone back in time. Call it once.
func (m *Metrics) RewindHook() func(data string, n int) {
	rewinds := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_postgres_rewinds_total", Help: "Times that PostgreSQL was found to have gone back in time, by what it had lost.",
	}, "data", "database", "targets", "searches", "mode")
	return func(data string, n int) { rewinds(data).Add(float64(n)) }
}

// StaleHook counts the copies in Redis whose changes were dropped. Call it once.
func (m *Metrics) StaleHook() func(copies int) {
	stale := m.add.NewCounter(prometheus.CounterOpts{
		Name: "likelock_stale_copies_total", Help: "Copies in Redis whose changes were dropped, as older than their rows or from another database.",
	})
	return func(copies int) { stale.Add(float64(copies)) }
}
