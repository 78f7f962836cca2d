package targets

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// readSlots is how many shared queries are in PostgreSQL at once.
	readSlots = 2
	// maxSharedLookups is the most lookups that share a query.
	maxSharedLookups = 1000
	// readWait is how long a read waits for its query to get a slot.
	readWait = 5 * time.Second
)

var (
	errReadWait    = model.Unavailable(errors.New("PostgreSQL has not answered the reads before this one"))
	errReadAborted = model.Unavailable(errors.New("the query that this read shared was cut short"))
)

// sharedReads lets the reads that arrive while others are in PostgreSQL share the next query. None
// joins a query that has begun, so each sees every write that was answered before it came.
// Since each query has a fixed cost, it starts beside others only once it is as large as those, or they are slow.
type sharedReads struct {
	query model.ReadFunc
	slots chan struct{}

	mu sync.Mutex
	// open is the query that still takes lookups, if any.
	open *sharedRead
	// running counts the lookups that are in PostgreSQL.
	running int
}

func newSharedReads(query model.ReadFunc) *sharedReads {
	return &sharedReads{query: query, slots: make(chan struct{}, readSlots)}
}

type sharedRead struct {
	lookups []model.Lookup
	// unowned gets one token when the query is due. The reader who has taken it runs the query, or puts it back on giving up.
	unowned chan struct{}
	due     bool
	// done is closed when found and err may be read.
	done  chan struct{}
	found []*model.Snapshot
	err   error
}

// offer lets a reader run the query, if there is one with at least that many lookups. The caller holds the mutex.
func (r *sharedRead) offer(least int) {
	if r != nil && !r.due && len(r.lookups) >= least {
		r.due = true
		r.unowned <- struct{}{}
	}
}

func (s *sharedReads) read(ctx context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.open == nil || len(s.open.lookups)+len(lookups) > maxSharedLookups {
		s.open.offer(0)
		s.open = &sharedRead{unowned: make(chan struct{}, 1), done: make(chan struct{})}
	}
	shared, at := s.open, len(s.open.lookups)
	shared.lookups = append(shared.lookups, lookups...)
	shared.offer(s.running)
	s.mu.Unlock()

	giveUp := time.Now().Add(readWait)
	select {
	case <-shared.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-shared.unowned:
		if err := s.takeSlot(ctx, giveUp); err != nil {
			shared.unowned <- struct{}{}
			return nil, err
		}
		s.run(ctx, shared)
	}
	if shared.err != nil {
		return nil, shared.err
	}
	return shared.found[at : at+len(lookups)], nil
}

func (s *sharedReads) takeSlot(ctx context.Context, giveUp time.Time) error {
	select {
	case s.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(giveUp)):
		return errReadWait
	}
}

// run makes the query, and frees the slot. It goes on if its own client leaves, since others may wait for the result.
func (s *sharedReads) run(ctx context.Context, shared *sharedRead) {
	s.mu.Lock()
	if s.open == shared {
		s.open = nil
	}
	s.running += len(shared.lookups)
	s.mu.Unlock()
	discount := background.AtLatest(background.Patience, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running -= len(shared.lookups)
		s.open.offer(s.running)
	})
	defer func() {
		<-s.slots
		close(shared.done)
		discount()
	}()
	shared.err = errReadAborted // This is what the others get if the query panics.
	shared.found, shared.err = s.query(context.WithoutCancel(ctx), shared.lookups)
}
