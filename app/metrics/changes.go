package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/ranking"
)

// WebhookHooks measures each receiver. Call it once.
func (m *Metrics) WebhookHooks() feed.WebhookHooks {
	receiver := []string{"receiver"}
	calls := m.add.NewCounterVec(prometheus.CounterOpts{
		Name: "likelock_webhook_calls_total", Help: "Calls that this server made, by ok or failed.",
	}, []string{"receiver", "result"})
	lost := m.add.NewCounterVec(prometheus.CounterOpts{
		Name: "likelock_webhook_changes_lost_total", Help: "Changes that expired before the receiver had taken them.",
	}, receiver)
	behind := m.add.NewGaugeVec(prometheus.GaugeOpts{Name: "likelock_webhook_lag_changes", Help: "Changes that wait for the receiver."}, receiver)
	age := m.add.NewGaugeVec(prometheus.GaugeOpts{Name: "likelock_webhook_lag_seconds", Help: "Age of the oldest change that waits for the receiver."}, receiver)
	stopped := m.add.NewGaugeVec(prometheus.GaugeOpts{
		Name: "likelock_webhook_gone", Help: "1 from the receiver's answer of 410 until it is resumed, else 0.",
	}, receiver)
	return feed.WebhookHooks{
		Gone: func(receiver string, gone bool) {
			stopped.WithLabelValues(receiver).Set(map[bool]float64{true: 1}[gone])
		},
		Called: func(receiver string, taken bool) {
			calls.WithLabelValues(receiver, map[bool]string{true: "ok", false: "failed"}[taken]).Inc()
		},
		Lost: func(receiver string, changes int64) { lost.WithLabelValues(receiver).Add(float64(changes)) },
		Lag: func(receiver string, changes int64, seconds float64) {
			behind.WithLabelValues(receiver).Set(float64(changes))
			age.WithLabelValues(receiver).Set(seconds)
			lost.WithLabelValues(receiver) // An alert on increase() misses a first loss unless it has seen the zero.
		},
	}
}

// WatchRankings shows how far the rankings and statistics are behind. Call it once.
func (m *Metrics) WatchRankings(keeper *ranking.Keeper) {
	m.add.NewGaugeFunc(prometheus.GaugeOpts{Name: "likelock_scores_lag_seconds", Help: "Age of the oldest write that the rankings lack."},
		func() float64 { return keeper.Lag().Seconds() })
	m.gaugeIf(prometheus.GaugeOpts{
		Name: "likelock_scores_rebuilding", Help: "1 while some stored reactions are in no ranking yet, else 0.",
	}, keeper.Rebuilding)
}
