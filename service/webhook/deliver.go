package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	feedrepo "github.com/likelock/likelock/repository/feed"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/model"
)

const (
	// maxChanges is the most that one call carries.
	maxChanges = 100
	// The pause after a failure doubles from firstPause to maxPause.
	firstPause = time.Second
	maxPause   = time.Minute
)

// delivery sends one receiver its changes, for as long as this server is its sender.
type delivery struct {
	*Sender
	name     string // the sender's
	receiver *Receiver
	// cursor is the last change that the receiver has taken. unsaved says that the store lacks it.
	cursor  feedrepo.Cursor
	unsaved bool
	// size is that of the call that failed last, so that the next try has the same changes, or else maxChanges.
	size int
}

// errRefused wraps the failures that are the receiver's.
var errRefused = errors.New("the call failed")

func (d *delivery) run(ctx context.Context) {
	failures := &background.FailureLog{
		Log: d.log.With("receiver", d.receiver.Name), Level: slog.LevelWarn,
		Failed: "a webhook cannot be delivered; it will be tried again", Recovered: "a webhook has stopped failing",
	}
	for pause := firstPause; ctx.Err() == nil; {
		err := d.step(ctx)
		switch failures.Report(ctx, err); {
		case err == nil:
			pause = firstPause
		case errors.Is(err, errRefused):
			background.Sleep(ctx, pause)
			pause = min(2*pause, maxPause)
		default:
			background.Sleep(ctx, firstPause)
		}
	}
}

// step makes one call, if a change comes within feed.MaxWait.
func (d *delivery) step(ctx context.Context) error {
	if err := d.save(ctx); err != nil {
		return err
	}
	// A try reads its changes again, and so finds out when they have expired.
	page, err := d.feed.Read(ctx, d.cursor.String(), d.size, feed.MaxWait)
	if errors.Is(err, feedrepo.ErrExpired) {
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
	if d.cursor, err = feedrepo.ParseCursor(page.Next); err != nil {
		return err
	}
	d.size, d.unsaved = maxChanges, true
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
	d.cursor, d.size = cursor, maxChanges
	if lost == 0 {
		d.log.Warn("PostgreSQL has gone back in time, so a webhook may have told of changes that are now undone", "receiver", d.receiver.Name)
		return nil
	}
	d.hooks.Lost(d.receiver.Name, lost)
	d.log.Error("a webhook's receiver was behind for longer than the retention, and has missed changes", "receiver", d.receiver.Name, "lost", lost)
	return nil
}
