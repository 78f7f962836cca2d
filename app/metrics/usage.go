package metrics

import (
	"database/sql"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/live"
)

// WatchUsage reports at each scrape how full the pools are, and how many streams are open. Call it once.
func (m *Metrics) WatchUsage(db *pg.DB, redis *redisx.Client, poller *live.Poller) {
	for name, pool := range db.Pools() {
		m.watchPostgres(name, pool.Stats)
	}

	const connections, help = "likelock_redis_connections", "Connections to Redis in the pools of all its nodes."
	m.gauge(connections, help, prometheus.Labels{"state": "idle"}, func() int { return int(redis.PoolStats().IdleConns) })
	m.gauge(connections, help, prometheus.Labels{"state": "in_use"}, func() int {
		stats := redis.PoolStats()
		// The two are not read at one moment.
		return max(0, int(stats.TotalConns)-int(stats.IdleConns))
	})
	m.add.NewCounterFunc(prometheus.CounterOpts{
		Name: "likelock_redis_pool_timeouts_total", Help: "Commands that found no free connection to Redis in time.",
	}, func() float64 { return float64(redis.PoolStats().Timeouts) })

	m.gauge("likelock_event_streams", "Event streams that are open.", nil, poller.Streams)
}

func (m *Metrics) watchPostgres(pool string, stats func() sql.DBStats) {
	const connections, help = "likelock_postgres_connections", "Connections to PostgreSQL."
	m.gauge(connections, help, prometheus.Labels{"pool": pool, "state": "idle"}, func() int { return stats().Idle })
	m.gauge(connections, help, prometheus.Labels{"pool": pool, "state": "in_use"}, func() int { return stats().InUse })
	labels := prometheus.Labels{"pool": pool}
	m.gauge("likelock_postgres_max_connections", "The size of a pool.", labels, func() int { return stats().MaxOpenConnections })
	m.add.NewCounterFunc(prometheus.CounterOpts{
		Name: "likelock_postgres_pool_wait_seconds_total", Help: "Time spent waiting for a connection of a full pool.", ConstLabels: labels,
	}, func() float64 { return stats().WaitDuration.Seconds() })
}

// SetVersion reports the build's version. Call it once.
func (m *Metrics) SetVersion(version string) {
	m.gauge("likelock_build_info", "Always 1. Its label has the version.", prometheus.Labels{"version": version}, func() int { return 1 })
}

func (m *Metrics) gauge(name, help string, labels prometheus.Labels, read func() int) {
	m.add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
}
