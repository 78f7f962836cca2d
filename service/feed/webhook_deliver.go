package feed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// maxChanges is the most that one call carries.
	maxChanges = 100
	// growAfter is how many calls a receiver must take before they double again, after a 413 has halved them.
	growAfter = 100
	// The pause after a failure doubles from firstPause to maxPause. Jitter adds up to half of it.
	firstPause = time.Second
	maxPause   = time.Minute
	// resumeInterval is how often a sender looks whether a stored pause has ended.
	resumeInterval = time.Second
)

// delivery sends one receiver its changes, for as long as this server is its sender.
type delivery struct {
	store    *postgres.Webhooks
	feed     *Feed
	hooks    WebhookHooks
	log      *slog.Logger
	failures *background.FailureLog
	name     string // the sender's
	receiver *Receiver
	// cursor is the last change that the receiver has taken. unsaved says that the store lacks it.
	cursor  postgres.Cursor
	unsaved bool
	// limit is the most changes that the receiver gets in a call, and taken counts its calls since that changed.
	limit, taken int
	// size is that of the call that failed last, so that the next try has the same changes, or else limit.
	size int
}

func (s *WebhookSender) newDelivery(name string, receiver *Receiver, cursor postgres.Cursor) *delivery {
	log := s.log.With("receiver", receiver.Name)
	return &delivery{
		store: s.store, feed: s.feed, hooks: s.hooks, log: log,
		failures: &background.FailureLog{
			Log: log, Level: slog.LevelWarn,
			Failed: "a webhook cannot be delivered; it will be tried again", Recovered: "a webhook has stopped failing",
		},
		name: name, receiver: receiver, cursor: cursor, limit: maxChanges, size: maxChanges,
	}
}

// errRefused wraps the failures that are the receiver's.
var errRefused = errors.New("the call failed")

func (d *delivery) run(ctx context.Context) {
	d.awaitEndOfPause(ctx) // The sender before this one may have stored a pause.
	for pause := firstPause; ctx.Err() == nil; {
		err := d.step(ctx)
		reply, _ := errors.AsType[replyError](err)
		if reply.retryAfter > 0 && reply.status != http.StatusGone {
			d.storePause(ctx, reply.retryAfter)
		}
		switch {
		case reply.status == http.StatusGone:
			d.storePause(ctx, postgres.UntilResumed)
			d.log.Error("a webhook's receiver answered 410, and is not called until it is resumed",
				"command", "likelock webhook resume "+d.receiver.Name)
		case reply.status == http.StatusRequestEntityTooLarge && d.size > 1:
			d.setLimit(d.size / 2)
			d.log.Warn("a webhook's receiver answered 413, so its calls get smaller", "changes", d.limit)
		case errors.Is(err, errRefused):
			d.failures.Report(ctx, err)
			background.Sleep(ctx, pause+rand.N(pause/2))
			pause = min(2*pause, maxPause)
		case err != nil:
			d.failures.Report(ctx, err)
			background.Sleep(ctx, firstPause)
		default:
			d.failures.Report(ctx, nil)
			pause = firstPause
		}
		if reply.retryAfter > 0 || reply.status == http.StatusGone {
			d.awaitEndOfPause(ctx)
		}
	}
}

// storePause records a pause in PostgreSQL, so that it also holds after a restart and on the next sender.
func (d *delivery) storePause(ctx context.Context, pause time.Duration) {
	for {
		err := d.store.Pause(context.WithoutCancel(ctx), d.name, d.receiver.id, pause)
		if err == nil {
			return
		}
		d.failures.Report(ctx, err)
		if !background.Sleep(ctx, firstPause) {
			return
		}
	}
}

func (d *delivery) awaitEndOfPause(ctx context.Context) {
	for {
		paused, err := d.store.Paused(ctx, d.receiver.id)
		if err != nil {
			d.failures.Report(ctx, err)
		} else if !paused {
			return
		}
		if !background.Sleep(ctx, resumeInterval) {
			return
		}
	}
}

func (d *delivery) setLimit(changes int) { d.limit, d.size, d.taken = changes, changes, 0 }

// step makes one call, if a change comes within feed.MaxWait.
func (d *delivery) step(ctx context.Context) error {
	if err := d.save(ctx); err != nil {
		return err
	}
	// A try reads its changes again, and so finds out when they have expired.
	page, err := d.feed.Read(ctx, d.cursor.String(), d.size, MaxWait)
	if errors.Is(err, postgres.ErrCursorExpired) {
		if err = d.resume(ctx); err == nil {
			page, err = d.feed.Read(ctx, d.cursor.String(), d.size, 0)
		}
	}
	if err != nil {
		return err
	}
	if len(page.Items) == 0 {
		background.Sleep(ctx, firstPause/10) // A read does not wait while the server is stopping.
		return nil
	}
	return d.send(ctx, page)
}

func (d *delivery) send(ctx context.Context, page model.FeedPage) error {
	err := d.receiver.call(ctx, page.Items)
	if ctx.Err() == nil {
		d.hooks.Called(d.receiver.Name, err == nil)
	}
	if err != nil {
		d.size = len(page.Items)
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	if d.cursor, err = postgres.ParseCursor(page.Next); err != nil {
		return err
	}
	d.size, d.unsaved = d.limit, true
	d.taken++
	if d.taken == growAfter {
		d.setLimit(min(2*d.limit, maxChanges))
	}
	return d.save(context.WithoutCancel(ctx))
}

func (d *delivery) save(ctx context.Context) (err error) {
	if d.unsaved {
		err = d.store.Advance(ctx, d.name, d.receiver.id, d.cursor)
		d.unsaved = err != nil
	}
	return err
}

func (d *delivery) resume(ctx context.Context) error {
	cursor, lost, err := d.store.Resume(ctx, d.name, d.receiver.id)
	if err != nil {
		return err
	}
	d.cursor, d.size = cursor, d.limit
	if lost == 0 {
		d.log.Warn("PostgreSQL has gone back in time, so a webhook may have told of changes that are now undone")
		return nil
	}
	d.hooks.Lost(d.receiver.Name, lost)
	d.log.Error("a webhook's receiver was behind for longer than the retention, and has missed changes", "lost", lost)
	return nil
}
