package app

// Monitoring is the flags of metrics.
type Monitoring struct {
	MetricsListen string `placeholder:"ADDR" help:"Address of Prometheus /metrics. Off unless set."`
}
