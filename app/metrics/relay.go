package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/likelock/likelock/service/write/relay"
)

// RelayHooks counts the writes that pass between servers, and what keeps them from it. Call it once.
func (m *Metrics) RelayHooks() relay.Hooks {
	writes := m.add.NewCounterVec(prometheus.CounterOpts{
		Name: "likelock_relayed_writes_total", Help: "Writes sent to the server that held their target, by what became of them, and writes taken from other servers.",
	}, []string{"outcome"})
	byOutcome := map[relay.Outcome]prometheus.Counter{}
	for _, outcome := range []relay.Outcome{relay.Answered, relay.Declined, relay.Unsent, relay.Unanswered, relay.Taken, relay.Ignored} {
		byOutcome[outcome] = writes.WithLabelValues(string(outcome))
	}
	failures := counterBy(m, prometheus.CounterOpts{
		Name: "likelock_relay_errors_total", Help: "Failures to subscribe to the other servers, to publish to them, or to decode their messages.",
	}, "step", relay.Subscribe, relay.Publish, relay.Decode)
	return relay.Hooks{
		OnWrites: func(outcome relay.Outcome, n int) { byOutcome[outcome].Add(float64(n)) },
		OnError:  func(step relay.Step) { failures(step).Inc() },
	}
}
