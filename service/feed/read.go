package feed

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// The limits of one read.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
	MaxWait      = 30 * time.Second
)

// Now is the cursor that stands for the present.
const Now = "now"

const (
	// maxReaders bounds the reads on one server, waiting or not.
	maxReaders = 256
	// maxQueries keeps readers of the feed from taking all the connections that serve counts.
	maxQueries = 2
	queryWait  = 5 * time.Second
)

// Read gives up to limit changes after a cursor, which may be Now, or empty for the oldest
// change kept. If there is none, it waits up to wait for one.
func (f *Feed) Read(ctx context.Context, after string, limit int, wait time.Duration) (model.FeedPage, error) {
	defer f.readers.Add(-1)
	if f.readers.Add(1) > maxReaders {
		return model.FeedPage{}, model.Overloadedf("a server takes %d readers of the change feed at once", maxReaders)
	}
	from, err := f.start(ctx, after, wait)
	if err != nil {
		return model.FeedPage{}, err
	}
	for timeout := time.After(wait); ; {
		// Take this before the read, so that a change which is numbered in between ends the wait.
		outdated := f.latest.Load().outdated
		page, err := f.query(ctx, from, limit)
		if err != nil || len(page.Items) > 0 || wait == 0 {
			return page, err
		}
		select {
		case <-outdated:
			continue
		case <-timeout:
		case <-ctx.Done():
		case <-f.config.Stopping:
		}
		return page, nil
	}
}

// start finds where a read begins, which is nil for the oldest change.
func (f *Feed) start(ctx context.Context, after string, wait time.Duration) (from *postgres.Cursor, err error) {
	if after != "" && after != Now {
		cursor, err := postgres.ParseCursor(after)
		if err != nil {
			return nil, err
		}
		from = &cursor
	}
	// A read that does not wait for a tick still sees all that was committed before it.
	if after == Now || wait < 2*tick {
		if err = model.RetryBusy(f.config.LockWait, func() error { return f.numbering.Refresh(ctx) }); errors.Is(err, model.ErrOutcomeUnknown) {
			err = model.Unavailable(err)
		}
	}
	if after == Now {
		from = &f.latest.Load().Head
	}
	return from, err
}

func (f *Feed) query(ctx context.Context, from *postgres.Cursor, limit int) (model.FeedPage, error) {
	select {
	case f.queries <- struct{}{}:
		defer func() { <-f.queries }()
		return f.store.Read(ctx, from, limit)
	case <-ctx.Done():
		return model.FeedPage{}, ctx.Err()
	case <-time.After(queryWait):
		return model.FeedPage{}, model.Overloadedf("other readers of the change feed have taken its connections for %s", queryWait)
	}
}
