package background

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/service/model"
)

// Refresher lets the callers who need something read again share one read.
type Refresher struct {
	read func(context.Context) error
	// turn admits one caller, and guards succeeded.
	turn chan struct{}
	// begun counts the reads that have begun, and succeeded is the number of the last good one.
	begun     atomic.Uint64
	succeeded uint64
}

// NewRefresher returns a refresher that never runs read twice at once.
func NewRefresher(read func(context.Context) error) *Refresher {
	return &Refresher{read: read, turn: make(chan struct{}, 1)}
}

// Refresh returns nil once a read has succeeded that began after the call did. It
// waits up to refreshWait for the reads of others.
func (r *Refresher) Refresh(ctx context.Context) error {
	before := r.begun.Load()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(refreshWait):
		return errRefreshWait
	}
	if r.succeeded > before {
		return nil
	}
	number := r.begun.Add(1)
	err := r.read(ctx)
	if err == nil {
		r.succeeded = number
	}
	return err
}

const refreshWait = 5 * time.Second

var errRefreshWait = model.Unavailable(errors.New("the store has not answered the read before this one"))
