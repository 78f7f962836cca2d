package limit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// publicWindow applies to callers without the API key where no window is set.
	publicWindow = time.Hour
	// maxLateCloses is how many windows of failed writes a server remembers to
	// close while Redis is unreachable.
	maxLateCloses = 10_000
	// stopLimit bounds the last try to close them.
	stopLimit = 2 * time.Second
	// batchTurnWait bounds the wait of a batch's view for its turn at Redis.
	batchTurnWait = 3 * time.Second
)

// Windows deduplicates views and searches. A caller's first view of a target, or first search
// for a keyword, opens a time window in Redis. Repeats within that window are not counted.
type Windows struct {
	store   *redisstore.Limits
	breaker *Breaker
	// batchTurns bounds the windows that batches open at once. A flood of them then waits
	// here, and leaves the other connections to Redis to single views and searches.
	batchTurns chan struct{}
	// late has the windows that could not be closed at once.
	late    chan redisstore.WindowClaim
	closing *background.Group
	// overflow logs when late is full.
	overflow background.FailureLog
}

// StartWindows returns the windows. Until Stop, it keeps trying to close those
// that Redis could not be told of.
func StartWindows(store *redisstore.Limits, breaker *Breaker, log *slog.Logger) *Windows {
	w := &Windows{store: store, breaker: breaker, late: make(chan redisstore.WindowClaim, maxLateCloses), closing: background.NewGroup()}
	w.batchTurns = make(chan struct{}, 4*runtime.GOMAXPROCS(0)) // go-redis has ten connections for each core.
	w.overflow = background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "the windows of some failed views and searches stay open, so their repeats will not count", Recovered: "the windows of failed views and searches are closed again",
	}
	w.closing.Every(ProbeInterval, w.closeLate)
	return w
}

// Stop makes a last try to close the windows of failed writes.
func (w *Windows) Stop() {
	w.closing.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	w.closeLate(ctx)
}

// WindowFor returns the deduplication window for caller, or 0 if every request counts. length
// is the configured window, or 0 if that is off. A caller without the API key always has a
// window.
func WindowFor(caller model.Caller, length time.Duration) time.Duration {
	switch {
	case !caller.Backend:
		return cmp.Or(length, publicWindow)
	case caller.Member == "":
		return 0
	}
	return length
}

// Once calls write, unless caller has been counted for subject within length,
// and says whether it did. A length of 0 means that the operator set none. If
// write certainly applied nothing, the window is closed again before Once
// returns, so that the caller's retry counts. An automated caller is never counted,
// and opens no window, so the visit that follows a prefetch counts.
//
// If Redis cannot tell whether this is a repeat, Once does not call write, and
// fails with ErrUnavailable. That is an OverloadedError too if Redis is well, and this server is too busy.
func (w *Windows) Once(ctx context.Context, caller model.Caller, subject string, length time.Duration, write func() error) (called bool, err error) {
	if caller.Automated {
		return false, nil
	}
	if length = WindowFor(caller, length); length == 0 {
		return true, write()
	}
	claim := redisstore.NewWindowClaim(caller, subject)
	if first, err := w.open(ctx, claim, length, caller.InBatch); !first {
		return false, err
	}
	if err = write(); model.NotApplied(err) {
		w.close(ctx, claim)
	}
	return true, err
}

func (w *Windows) open(ctx context.Context, claim redisstore.WindowClaim, length time.Duration, inBatch bool) (first bool, err error) {
	if inBatch {
		select {
		case w.batchTurns <- struct{}{}:
			defer func() { <-w.batchTurns }()
		case <-time.After(batchTurnWait):
			return false, model.Overloadedf("the views of batches have queued for %s", batchTurnWait)
		}
	}
	if err := w.breaker.ErrFor(redisx.Windows); err != nil {
		return false, err
	}
	first, err = w.store.OpenWindow(context.WithoutCancel(ctx), claim, length)
	if err == nil {
		return first, nil
	}
	if errors.As(err, new(model.OverloadedError)) && w.breaker.ErrFor(redisx.Windows) == nil {
		return false, err
	}
	if errors.Is(err, model.ErrOutcomeUnknown) {
		// The window may have been opened for a write that will not be made.
		w.breaker.Trip(err)
		w.closeLater(claim)
	}
	return false, model.Unavailable(err)
}

// close ends a window at once, or else when Redis is reachable again.
func (w *Windows) close(ctx context.Context, claim redisstore.WindowClaim) {
	if w.breaker.ErrFor(redisx.Windows) != nil || w.store.CloseWindow(context.WithoutCancel(ctx), claim) != nil {
		w.closeLater(claim)
	}
}

func (w *Windows) closeLater(claim redisstore.WindowClaim) {
	var err error
	select {
	case w.late <- claim:
	default: // The window runs out by itself.
		err = fmt.Errorf("%d wait for Redis, the limit", maxLateCloses)
	}
	w.overflow.Report(context.Background(), err)
}

func (w *Windows) closeLate(ctx context.Context) {
	for range len(w.late) {
		if w.breaker.ErrFor(redisx.Windows) != nil || ctx.Err() != nil {
			return
		}
		w.close(ctx, <-w.late)
	}
}

// Erase removes what the windows keep about a member.
func (w *Windows) Erase(ctx context.Context, member string) error {
	return w.store.EraseWindows(ctx, member)
}
