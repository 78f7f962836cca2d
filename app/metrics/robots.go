package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/handler/visitor"
)

// RobotHook counts the views and searches that were not known to be a person's. Call it once.
func (m *Metrics) RobotHook() func(verdict string) {
	checks := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_robot_checks_total", Help: "Requests with views or a search that came from a crawler or a prefetch, or whose user agent was not checked.",
	}, "verdict", visitor.Crawler, visitor.Prefetch, visitor.Unchecked)
	return func(verdict string) { checks(verdict).Inc() }
}
