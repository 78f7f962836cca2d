// Package metrics is a server's Prometheus metrics. No label holds an id or
// any other text of a caller's, so the number of series is bounded.
//
// It is not for other programs to import.
package metrics

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/write/relay"
)

const maxScrapes = 4

// Metrics collects one server's figures.
type Metrics struct {
	registry *prometheus.Registry
	add      promauto.Factory

	requests, errors, writes *prometheus.CounterVec
	durations                *prometheus.HistogramVec
	batches                  prometheus.Histogram
	// series spares each request the hashing and locking of a look-up by labels.
	// It is replaced, never changed.
	series atomic.Pointer[map[handler.Outcome]series]
}

// series is where one outcome is counted.
type series struct {
	counters []prometheus.Counter
	// duration is nil for a write of a batch.
	duration prometheus.Observer
}

func seconds(name, help string) prometheus.HistogramOpts {
	return prometheus.HistogramOpts{
		Name: name, Help: help,
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	}
}

// New returns metrics with a registry of their own, since one process may run several servers.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	m := &Metrics{
		registry: registry, add: add,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "likelock_requests_total", Help: "Requests answered.",
		}, []string{"method", "route", "status"}),
		errors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "likelock_errors_total", Help: "Error replies and failed writes of batches, by their code.",
		}, []string{"code"}),
		writes: add.NewCounterVec(prometheus.CounterOpts{
			Name: "likelock_writes_total", Help: "Reactions and views, alone or in a batch, by ok or their error's code.",
		}, []string{"action", "code"}),
		durations: add.NewHistogramVec(
			seconds("likelock_request_duration_seconds", "Time from a request's headers to its reply."), []string{"method", "route"}),
		batches: add.NewHistogram(prometheus.HistogramOpts{
			Name: "likelock_batch_size", Help: "Writes that share one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 12),
		}),
	}
	m.series.Store(&map[handler.Outcome]series{})
	// An alert on increase() misses a first error unless it has seen the zero.
	for _, code := range []string{"internal", "lock_timeout", "overloaded", "store_unavailable", "outcome_unknown"} {
		m.errors.WithLabelValues(code)
	}
	return m
}

// OnReply counts a finished request, or a write of a batch.
func (m *Metrics) OnReply(outcome handler.Outcome) {
	took := outcome.Took
	outcome.Took = 0
	known := *m.series.Load()
	s, ok := known[outcome]
	if !ok {
		s = m.newSeries(outcome)
		// Of two additions at once, one is dropped, and made again by its next request.
		grown := maps.Clone(known)
		grown[outcome] = s
		m.series.Store(&grown)
	}
	for _, counter := range s.counters {
		counter.Inc()
	}
	if s.duration != nil {
		s.duration.Observe(took.Seconds())
	}
}

func (m *Metrics) newSeries(outcome handler.Outcome) (s series) {
	if !outcome.InBatch {
		s.counters = append(s.counters, m.requests.WithLabelValues(outcome.Method, outcome.Route, strconv.Itoa(outcome.Status)))
		s.duration = m.durations.WithLabelValues(outcome.Method, outcome.Route)
	}
	if outcome.Code != "" {
		s.counters = append(s.counters, m.errors.WithLabelValues(outcome.Code))
	}
	if outcome.Action != "" {
		s.counters = append(s.counters, m.writes.WithLabelValues(outcome.Action, cmp.Or(outcome.Code, "ok")))
	}
	return s
}

// OnBatch counts the writes of one commit.
func (m *Metrics) OnBatch(size int) { m.batches.Observe(float64(size)) }

// LockHooks measures every lock but those named. Call it once.
func (m *Metrics) LockHooks(except ...string) lock.Hooks {
	waits := m.add.NewHistogramVec(seconds("likelock_lock_wait_seconds", "Time that a write waited for its target's lock."), []string{"result"})
	acquired, timedOut, failed := waits.WithLabelValues("acquired"), waits.WithLabelValues("timeout"), waits.WithLabelValues("failed")
	relayed := waits.WithLabelValues("relayed")
	holds := m.add.NewHistogram(seconds("likelock_lock_hold_seconds", "Time that a write held its target's lock."))
	lost := m.add.NewCounter(prometheus.CounterOpts{Name: "likelock_locks_lost_total", Help: "Writes whose lock was lost while they held it."})
	return lock.Hooks{
		Waited: func(key string, waited time.Duration, err error) {
			switch {
			case slices.Contains(except, key):
			case err == nil:
				acquired.Observe(waited.Seconds())
			case errors.Is(err, lock.ErrTimeout):
				timedOut.Observe(waited.Seconds())
			case errors.Is(err, relay.ErrOffered):
				relayed.Observe(waited.Seconds())
			default:
				failed.Observe(waited.Seconds())
			}
		},
		Held: func(key string, held time.Duration) {
			if !slices.Contains(except, key) {
				holds.Observe(held.Seconds())
			}
		},
		Lost: func(key string, _ error) {
			if !slices.Contains(except, key) {
				lost.Inc()
			}
		},
	}
}

// Handler serves /metrics, with the state of its arguments as it is at each scrape. Call it once.
func (m *Metrics) Handler(breaker *limit.Breaker, flushes *buffer.FlushScheduler) http.Handler {
	m.gaugeIf(prometheus.GaugeOpts{Name: "likelock_redis_up", Help: "1 while Redis takes writes, else 0."}, breaker.Healthy)
	m.add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "likelock_flush_age_seconds", Help: "Time since this server last found everything flushed to PostgreSQL.",
	}, func() float64 { return flushes.Age().Seconds() })

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}
