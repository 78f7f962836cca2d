package hammer

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/likelock/likelock/service/background"
)

const (
	// parallelDials keeps a burst of connections within a listener's backlog.
	parallelDials = 64
	// redialPause keeps a dead server's connections from using up all requests.
	redialPause   = 100 * time.Millisecond
	progressEvery = 200 * time.Millisecond
)

// Script makes up a run's requests, numbered from 0, and is told how each ended.
// Its methods are called from many goroutines.
type Script interface {
	Request(n int64) Request
	// Reply must not keep the body.
	Reply(n int64, status int, body []byte)
}

type driver struct {
	plan   Plan
	script Script
	limit  int64
	start  time.Time
	next   atomic.Int64

	mu    sync.Mutex
	stats *Stats
}

// Drive opens the plan's connections, and then starts the clock and sends the
// script's requests. When the plan or ctx ends it waits for those in flight.
// A failed request is a statistic; an error means that the run did not start.
func Drive(ctx context.Context, plan Plan, script Script) (*Stats, error) {
	servers, err := plan.servers()
	if err != nil {
		return nil, err
	}
	conns := make([]*conn, max(plan.Concurrency, len(servers)))
	dials, dialCtx := errgroup.WithContext(ctx)
	dials.SetLimit(parallelDials)
	for i := range conns {
		conns[i] = newConn(&plan, servers[i%len(servers)])
		defer conns[i].close()
		dials.Go(func() error { return conns[i].dial(dialCtx) })
	}
	if err := dials.Wait(); err != nil {
		return nil, err
	}

	d := &driver{plan: plan, script: script, limit: plan.limit(), start: time.Now(), stats: &Stats{
		ByServer: make([]int64, len(servers)), ByStatus: map[int]int64{}, Causes: map[int]string{},
	}}
	stopProgress := d.showProgress()
	var workers sync.WaitGroup
	for first := range plan.Concurrency {
		workers.Go(func() { d.work(ctx, conns, first) })
	}
	workers.Wait()
	d.stats.Elapsed = time.Since(d.start)
	stopProgress()
	if plan.Rate > 0 && ctx.Err() == nil {
		d.stats.Behind = d.limit - d.stats.Sent
	}
	return d.stats, nil
}

// limit is the most requests that the plan allows.
func (p Plan) limit() int64 {
	switch {
	case p.Requests > 0:
		return p.Requests
	case p.Rate > 0:
		return int64(math.Ceil(p.Duration.Seconds() * float64(p.Rate)))
	default:
		return math.MaxInt64
	}
}

// work sends one request at a time. It keeps to its own connection, unless
// servers outnumber workers: then it takes its share of them in turn.
func (d *driver) work(ctx context.Context, conns []*conn, first int) {
	size := int64(max(1, d.plan.Batch))
	for i := first; ctx.Err() == nil; i += d.plan.Concurrency {
		if i >= len(conns) {
			i = first
		}
		due := time.Now()
		if !d.inTime(due) {
			return
		}
		n := d.next.Add(size) - size
		if n >= d.limit {
			return
		}
		if d.plan.Rate > 0 {
			due = d.start.Add(time.Duration(float64(n) / float64(d.plan.Rate) * float64(time.Second)))
			if !sleep(ctx, time.Until(due)) {
				return
			}
		}
		connected := true
		done := func(n int64, status int, body []byte, err error) {
			d.record(i%len(d.plan.URLs), due, status, body, err)
			d.script.Reply(n, status, body)
			connected = status != NotSent
		}
		if d.plan.Batch > 0 {
			sendBatch(ctx, conns[i], d.script, n, min(n+size, d.limit), done)
		} else {
			status, body, err := conns[i].do(ctx, d.script.Request(n))
			done(n, status, body, err)
		}
		if !connected {
			sleep(ctx, redialPause)
		}
	}
}

func (d *driver) inTime(t time.Time) bool {
	return d.plan.Duration == 0 || t.Sub(d.start) < d.plan.Duration
}

func (d *driver) record(server int, due time.Time, status int, body []byte, err error) {
	now := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.stats
	s.observe(now.Sub(due))
	s.ByStatus[status]++
	if !Succeeded(status) {
		if s.ByStatus[status] == 1 {
			s.Causes[status] = cause(status, body, err)
		}
		return
	}
	s.OK++
	s.ByServer[server]++
	if d.inTime(now) {
		s.InTime++
	}
}

// showProgress reports until the returned function is called, and once more then.
func (d *driver) showProgress() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for running := d.plan.Progress != nil; running; {
			running = sleep(ctx, progressEvery)
			d.mu.Lock()
			ended := d.stats.Sent
			d.mu.Unlock()
			d.plan.Progress(ended, time.Since(d.start))
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// sleep reports whether the time passed before ctx ended. It sets no timer for a request that is already due.
func sleep(ctx context.Context, d time.Duration) bool {
	return d <= 0 || background.Sleep(ctx, d)
}
