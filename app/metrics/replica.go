package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/repository/replica"
)

// ReplicaHook counts the reads that are meant for the standby. Call it once.
func (m *Metrics) ReplicaHook() func(replica.Result) {
	reads := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_replica_reads_total", Help: "Reads meant for the standby. All but those served went to the primary.",
	}, "result", replica.Results()...)
	return func(result replica.Result) { reads(result).Inc() }
}

// WatchReplica reports at each scrape whether the standby is in use. Call it once.
func (m *Metrics) WatchReplica(reader *replica.Reader) {
	m.gaugeIf(prometheus.GaugeOpts{Name: "likelock_replica_up", Help: "1 while the standby is in use, else 0."}, reader.Usable)
}
