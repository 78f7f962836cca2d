package limit

import (
	"context"
	"sync"
	"time"

	"github.com/likelock/likelock/service/model"
)

// share is how many lists of one caller run at once, and how many may run or wait.
type share struct{ running, admitted int }

// The pool for lists has three connections, so no caller can fill it.
var (
	callerShare  = share{running: 1, admitted: 32}
	backendShare = share{running: 2, admitted: 1000}
)

// listWait is how long a list waits for the same caller's earlier ones.
const listWait = 5 * time.Second

// ListShares holds each caller to a share of the connections for lists. A
// caller's further lists wait here in order, and not at the pool, where they
// would crowd out other callers' lists. The zero value is ready for use.
type ListShares struct {
	mu      sync.Mutex
	callers map[model.Caller]*listQueue
}

// listQueue is the lists of one caller that run or wait.
type listQueue struct {
	running  chan struct{}
	admitted int
}

// Do runs list when it is the caller's turn. The backend has a share for each
// member that it acts for, so one member cannot hold up the others through it.
func (s *ListShares) Do(ctx context.Context, caller model.Caller, list func()) error {
	caller, limit := caller.Identity(), callerShare
	if caller.Backend {
		limit = backendShare
	}
	queue := s.admit(caller, limit)
	if queue == nil {
		return caller.OverSharef("a caller may have at most %d lists under way on one server", limit.admitted)
	}
	defer s.leave(caller, queue)

	select {
	case queue.running <- struct{}{}:
		defer func() { <-queue.running }()
		list()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(listWait):
		return caller.OverSharef("this list has waited %s for the caller's earlier lists", listWait)
	}
}

// admit gives nil if the caller's queue is full.
func (s *ListShares) admit(caller model.Caller, limit share) *listQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers == nil {
		s.callers = map[model.Caller]*listQueue{}
	}
	queue := s.callers[caller]
	if queue == nil {
		queue = &listQueue{running: make(chan struct{}, limit.running)}
		s.callers[caller] = queue
	}
	if queue.admitted == limit.admitted {
		return nil
	}
	queue.admitted++
	return queue
}

func (s *ListShares) leave(caller model.Caller, queue *listQueue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if queue.admitted--; queue.admitted == 0 {
		delete(s.callers, caller)
	}
}
