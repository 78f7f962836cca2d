package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/repository/replica"
)

// ReplicaHook counts the reads that are meant for the standby. Call it once.
func (m *Metrics) ReplicaHook() func(replica.Result) {
	reads := m.add.NewCounterVec(prometheus.CounterOpts{
		Name: "likelock_replica_reads_total", Help: "Reads meant for the standby. All but those served went to the primary.",
	}, []string{"result"})
	for _, result := range replica.Results() {
		reads.WithLabelValues(string(result))
	}
	return func(result replica.Result) { reads.WithLabelValues(string(result)).Inc() }
}

// WatchReplica reports at each scrape whether the standby is in use. Call it once.
func (m *Metrics) WatchReplica(reader *replica.Reader) {
	m.add.NewGaugeFunc(prometheus.GaugeOpts{Name: "likelock_replica_up", Help: "1 while the standby is in use, else 0."}, func() float64 {
		if !reader.Usable() {
			return 0
		}
		return 1
	})
}
