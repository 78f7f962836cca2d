// Package background runs the loops that a part of the server keeps going
// between requests, and logs their failures without repeating itself.
//
// It is not for other programs to import.
package background

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Group is goroutines that stop together.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewGroup returns an empty group. Its owner must call Stop.
func NewGroup() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Go runs fn in a goroutine, with a context that Stop ends.
func (g *Group) Go(fn func(context.Context)) { g.running.Go(func() { fn(g.ctx) }) }

// Every calls fn again and again until Stop, with a pause before each call.
func (g *Group) Every(pause time.Duration, fn func(context.Context)) {
	g.Go(func(ctx context.Context) {
		for Sleep(ctx, pause) {
			fn(ctx)
		}
	})
}

// Cancel ends the goroutines' context, and does not wait for them.
func (g *Group) Cancel() { g.cancel() }

// Stop ends the goroutines' context, and waits for them.
func (g *Group) Stop() {
	g.cancel()
	g.running.Wait()
}

// Sleep waits for pause, and returns false at once if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// Idle keeps a loop that ticks often from asking a store while nothing happens. One goroutine uses it.
type Idle struct {
	// Pause is the longest time without a look, which finds what other processes have done.
	Pause time.Duration

	looked time.Time
	seen   uint64
}

// Due says whether to look now. events counts what calls for a look at once, and busy says that the last one left work.
func (i *Idle) Due(events uint64, busy bool) bool {
	if !busy && events == i.seen && time.Since(i.looked) < i.Pause {
		return false
	}
	i.looked, i.seen = time.Now(), events
	return true
}

// FailureLog logs when repeated work begins to fail, and when it works again.
// It is safe for concurrent use.
type FailureLog struct {
	Log *slog.Logger
	// Level is that of the failure. The recovery is logged as information.
	Level slog.Level
	// Failed and Recovered are the two messages.
	Failed, Recovered string

	failing atomic.Bool
}

// Report takes the result of one try. It ignores a try whose context has ended,
// since that was cut short by a stop.
func (f *FailureLog) Report(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil || f.failing.Swap(err != nil) == (err != nil):
	case err != nil:
		f.Log.Log(ctx, f.Level, f.Failed, "error", err)
	default:
		f.Log.Info(f.Recovered)
	}
}
