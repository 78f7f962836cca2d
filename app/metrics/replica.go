package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// ReplicaHook counts the reads that are meant for the standby. Call it once.
func (m *Metrics) ReplicaHook() func(pg.ReplicaResult) {
	reads := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_replica_reads_total", Help: "Reads meant for the standby. All but those served went to the primary.",
	}, "result", pg.ReplicaResults()...)
	return func(result pg.ReplicaResult) { reads(result).Inc() }
}

// WatchReplica reports at each scrape whether the standby is in use. Call it once.
func (m *Metrics) WatchReplica(reader *pg.Replica) {
	m.gaugeIf(prometheus.GaugeOpts{Name: "likelock_replica_up", Help: "1 while the standby is in use, else 0."}, reader.Usable)
}
