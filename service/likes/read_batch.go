package likes

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/likelock/likelock/service/model"
)

const (
	// readSlots is how many batches of reads of one kind are in PostgreSQL at once.
	readSlots = 2
	// maxReadBatch is the most lookups that share a query.
	maxReadBatch = 1000
	// readWait is how long a read waits for its batch to get a slot.
	readWait = 5 * time.Second
)

var (
	errReadWait    = model.Unavailable(errors.New("PostgreSQL has not answered the reads before this one"))
	errReadAborted = model.Unavailable(errors.New("the query that this read shared was cut short"))
)

// BatchReads lets the reads that arrive while others are in PostgreSQL share the
// next call of read. None joins a call that has begun, so each sees every write
// that was acknowledged before it came.
func BatchReads(read model.ReadFunc) model.ReadFunc {
	var batchers sync.Map
	return func(ctx context.Context, kind model.Kind, lookups []model.Lookup) ([]*model.State, error) {
		batcher, known := batchers.Load(kind)
		if !known {
			batcher, _ = batchers.LoadOrStore(kind, newReadBatcher(kind, read))
		}
		return batcher.(*readBatcher).read(ctx, lookups)
	}
}

// readBatcher batches the reads of one kind.
type readBatcher struct {
	kind  model.Kind
	query model.ReadFunc
	slots chan struct{}

	mu sync.Mutex
	// open is the batch that still takes lookups, if any.
	open *readBatch
}

func newReadBatcher(kind model.Kind, query model.ReadFunc) *readBatcher {
	return &readBatcher{kind: kind, query: query, slots: make(chan struct{}, readSlots)}
}

type readBatch struct {
	lookups []model.Lookup
	// unowned holds one token. The reader who has taken it runs the batch, or puts it back on giving up.
	unowned chan struct{}
	// done is closed when states and err may be read.
	done   chan struct{}
	states []*model.State
	err    error
}

func (b *readBatcher) read(ctx context.Context, lookups []model.Lookup) ([]*model.State, error) {
	if err := ctx.Err(); err != nil || len(lookups) == 0 {
		return nil, err
	}
	b.mu.Lock()
	if b.open == nil || len(b.open.lookups)+len(lookups) > maxReadBatch {
		b.open = &readBatch{unowned: make(chan struct{}, 1), done: make(chan struct{})}
		b.open.unowned <- struct{}{}
	}
	batch, at := b.open, len(b.open.lookups)
	batch.lookups = append(batch.lookups, lookups...)
	b.mu.Unlock()

	giveUp := time.Now().Add(readWait)
	select {
	case <-batch.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-batch.unowned:
		if err := b.takeSlot(ctx, giveUp); err != nil {
			batch.unowned <- struct{}{}
			return nil, err
		}
		b.run(ctx, batch)
	}
	if batch.err != nil {
		return nil, batch.err
	}
	return batch.states[at : at+len(lookups)], nil
}

func (b *readBatcher) takeSlot(ctx context.Context, giveUp time.Time) error {
	select {
	case b.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(giveUp)):
		return errReadWait
	}
}

// run makes the batch's query, and frees the slot. It goes on if its own client
// leaves, since others may wait for the result.
func (b *readBatcher) run(ctx context.Context, batch *readBatch) {
	defer func() {
		<-b.slots
		close(batch.done)
	}()
	b.mu.Lock()
	if b.open == batch {
		b.open = nil
	}
	b.mu.Unlock()
	batch.err = errReadAborted // This is what the others get if the query panics.
	batch.states, batch.err = b.query(context.WithoutCancel(ctx), b.kind, batch.lookups)
}
