package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// readSlots is how many batches of reads of one kind are in PostgreSQL at once.
	readSlots = 2
	// maxReadBatch is the most lookups that share a query.
	maxReadBatch = 1000
	// readWait is how long a batch waits for a slot.
	readWait = 5 * time.Second
)

var (
	errReadWait    = notApplied(errors.New("PostgreSQL has not answered the reads before this one"))
	errReadAborted = notApplied(errors.New("the query that this read shared was cut short"))
)

// readBatcher lets the reads that arrive while others are in PostgreSQL share
// the next query. None joins a query that has begun, so each sees every write
// that was acknowledged before it came.
type readBatcher struct {
	slots chan struct{}

	mu sync.Mutex
	// open is the batch that still takes lookups, if any.
	open *readBatch
}

// readBatch's results may be read once done is closed.
type readBatch struct {
	lookups []repository.Lookup
	done    chan struct{}
	states  []*repository.State
	err     error
}

func newReadBatchers() [2]*readBatcher {
	return [2]*readBatcher{{slots: make(chan struct{}, readSlots)}, {slots: make(chan struct{}, readSlots)}}
}

// readStored is a reader of PostgreSQL. Whoever opens a batch runs it, even if their own client leaves.
func (s *Service) readStored(ctx context.Context, kind repository.Kind, lookups []repository.Lookup) ([]*repository.State, error) {
	if len(lookups) == 0 {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := s.reads[kind]
	b.mu.Lock()
	if b.open == nil || len(b.open.lookups)+len(lookups) > maxReadBatch {
		b.open = &readBatch{done: make(chan struct{})}
	}
	batch, at := b.open, len(b.open.lookups)
	batch.lookups = append(batch.lookups, lookups...)
	b.mu.Unlock()

	if at == 0 {
		b.run(batch, func() ([]*repository.State, error) { return s.db.Read(context.WithoutCancel(ctx), kind, batch.lookups) })
	}
	if <-batch.done; batch.err != nil {
		return nil, batch.err
	}
	return batch.states[at : at+len(lookups)], nil
}

func (b *readBatcher) run(batch *readBatch, read func() ([]*repository.State, error)) {
	defer close(batch.done)
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-time.After(readWait):
		batch.err = errReadWait
	}
	b.mu.Lock()
	if b.open == batch {
		b.open = nil
	}
	b.mu.Unlock()
	if batch.err == nil {
		batch.err = errReadAborted // What the others get if read panics.
		batch.states, batch.err = read()
	}
}
