// Package batch applies many writes for one call. Each gets the admission, the
// lock, the window and the outcome that it would have alone.
//
// It is not for other programs to import.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/relay"
)

// limit bounds one call. Writes whose turn has not come by then are not applied.
// It is no longer than a server that is stopping waits for its requests.
const limit = 15 * time.Second

// Write is one write of a batch. Apply sets its Result, and Counted for a view.
type Write struct {
	likes.Request
	Counted bool
}

// Service applies batches.
type Service struct {
	writer   *likes.Writer
	views    *likes.Views
	relay    *relay.Relay
	locker   *lock.Locker
	lockWait time.Duration
}

// New returns a service in which a write waits for its target for up to lockWait.
func New(writer *likes.Writer, views *likes.Views, relay *relay.Relay, locker *lock.Locker, lockWait time.Duration) *Service {
	return &Service{writer: writer, views: views, relay: relay, locker: locker, lockWait: lockWait}
}

// Apply applies the writes that have no error yet. Those for one target go in
// the order given, and after one of them has failed, the rest are not tried.
func (s *Service) Apply(ctx context.Context, writes []*Write) {
	byTarget := map[model.Target][]*Write{}
	for _, w := range writes {
		if w.Result.Err == nil {
			byTarget[w.Target] = append(byTarget[w.Target], w)
		}
	}
	// Each target has its own goroutine, so that one which is held delays no other.
	var targets sync.WaitGroup
	end := time.Now().Add(limit)
	for _, writes := range byTarget {
		targets.Go(func() { s.applyInOrder(ctx, writes, end) })
	}
	targets.Wait()
}

// applyInOrder takes one target's writes in runs that can share a lock and a commit.
func (s *Service) applyInOrder(ctx context.Context, writes []*Write, end time.Time) {
	for len(writes) > 0 {
		if time.Now().After(end) {
			likes.FailAll(requests(writes), model.Overloadedf("the batch has reached its limit of %s", limit))
			return
		}
		n := s.runLength(writes)
		run := writes[:n]
		for _, w := range run {
			w.Deadline, w.Counted = time.Now().Add(s.lockWait), true
		}
		if first := run[0]; s.mayRepeat(first) {
			s.viewOnce(ctx, first)
		} else {
			s.write(ctx, requests(run))
		}

		writes = writes[n:]
		if slices.ContainsFunc(run, func(w *Write) bool { return commit.Failed(w.Result.Err) }) {
			likes.FailAll(requests(writes), commit.ErrAfterFailure)
			return
		}
	}
}

func (s *Service) mayRepeat(w *Write) bool { return w.IsView() && s.views.Limited(w.Caller) }

// runLength is how many of writes, from the first, can share a lock and a commit.
func (s *Service) runLength(writes []*Write) int {
	first, members := writes[0], map[string]bool{}
	for n, w := range writes {
		// A reaction that is taken back and given again in one commit stays as it was, time and all.
		redated := !w.At.IsZero() && members[w.Caller.Member]
		if n > 0 && (redated || s.mayRepeat(first) || s.mayRepeat(w) || s.writer.NeedsLock(&w.Request) != s.writer.NeedsLock(&first.Request)) {
			return n
		}
		members[w.Caller.Member] = true
	}
	return len(writes)
}

func (s *Service) viewOnce(ctx context.Context, w *Write) {
	uncounted, err := s.views.Once(ctx, &w.Request, func() error {
		s.write(ctx, []*likes.Request{&w.Request})
		return w.Result.Err
	})
	if w.Result.Err = err; uncounted != nil {
		w.Result.State, w.Counted = *uncounted, false
	}
}

// write does for a run what the middleware of a route does for one write.
func (s *Service) write(ctx context.Context, run []*likes.Request) {
	target := run[0].Target
	for i := range run {
		if err := s.writer.Admission.Enter(target); err != nil {
			likes.FailAll(run[i:], err)
			run = run[:i]
			break
		}
		defer s.writer.Admission.Leave(target)
	}
	if len(run) == 0 {
		return
	}
	turn := s.relay.Begin(run[0])
	defer turn.End()
	var held *lock.Lock
	if err := turn.Await(ctx, func(more ...lock.Option) (err error) {
		held, err = s.locker.Acquire(ctx, turn.LockKey(), s.relay.LockOptions(more...)...)
		return err
	}, run...); err != nil {
		likes.FailAll(run, err)
		return
	}
	if held != nil {
		defer func() { _ = held.Release() }() // The counts do not rest on the lock.
	}
	turn.Write(ctx, run...)
}

func requests(writes []*Write) []*likes.Request {
	list := make([]*likes.Request, len(writes))
	for i, w := range writes {
		list[i] = &w.Request
	}
	return list
}
