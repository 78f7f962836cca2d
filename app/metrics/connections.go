package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/app/connlimit"
)

// DropHook counts the connections that the API's listener closes at a limit. Call it once.
func (m *Metrics) DropHook() func(connlimit.Limit) {
	dropped := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_connections_dropped_total", Help: "Connections closed at a limit of the listener.",
	}, "limit", connlimit.Limits()...)
	return func(limit connlimit.Limit) { dropped(limit).Inc() }
}
