// Package feed serves the change feed: it turns the feed on and off, numbers new changes,
// removes old ones, and lets readers wait for the next.
//
// It needs PostgreSQL alone. Every server does the same, and none leads.
//
// It is not for other programs to import.
package feed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// The limits of the retention.
const (
	MinRetention = time.Hour
	MaxRetention = 90 * 24 * time.Hour
)

const (
	// tick is how often a server looks for changes while a reader waits, slowTick how often while the feed is on,
	// and idlePause how often otherwise. Changes gather in between, so a busy feed gives full pages.
	tick      = 100 * time.Millisecond
	slowTick  = time.Second
	idlePause = 5 * time.Second
	// dropLimit bounds how long Disable deletes. The background goes on with the rest.
	dropLimit = 10 * time.Second
)

// Config is the settings of the feed.
type Config struct {
	// LockWait bounds a wait for writes that are under way.
	LockWait time.Duration
	// Stopping ends the readers' waits when it is closed.
	Stopping <-chan struct{}
}

// Feed is one server's part in the change feed.
type Feed struct {
	store  *postgres.Feed
	config Config
	loops  *background.Group

	// numbering shares one run of number among the callers who need one.
	numbering *background.Refresher
	latest    atomic.Pointer[state]
	// readers counts the calls of Read, and queries admits those that are in PostgreSQL.
	readers atomic.Int64
	queries chan struct{}
}

// state is the feed as this server last saw it.
type state struct {
	postgres.FeedStatus
	// outdated is closed when the head has moved, or the feed was turned on or off.
	outdated chan struct{}
}

// Start numbers and trims changes in the background until Stop.
func Start(store *postgres.Feed, config Config, log *slog.Logger) *Feed {
	f := &Feed{store: store, config: config, loops: background.NewGroup(), queries: make(chan struct{}, maxQueries)}
	f.latest.Store(&state{outdated: make(chan struct{})})
	f.numbering = background.NewRefresher(f.number)

	slow, idle := background.Idle{Pause: slowTick}, background.Idle{Pause: idlePause}
	numberLog := &background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: "the change feed cannot advance", Recovered: "the change feed advances again"}
	f.loops.Every(tick, func(ctx context.Context) {
		if f.readers.Load() > 0 || (slow.Due(0, false) && idle.Due(0, f.latest.Load().On)) {
			numberLog.Report(ctx, unlessBusy(f.numbering.Refresh(ctx)))
		}
	})
	trimLog := &background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: "old changes cannot be removed", Recovered: "old changes are removed again"}
	f.loops.Every(slowTick, func(ctx context.Context) {
		if f.latest.Load().Expired {
			trimLog.Report(ctx, unlessBusy(f.trim(ctx)))
		}
	})
	return f
}

// Stop ends the background work.
func (f *Feed) Stop() { f.loops.Stop() }

// unlessBusy drops the error that says that another server is doing the same work.
func unlessBusy(err error) error {
	if errors.Is(err, model.ErrBusy) {
		return nil
	}
	return err
}

// number puts all that has been committed in the feed, and wakes the readers that wait.
func (f *Feed) number(ctx context.Context) error {
	status, err := f.store.Status(ctx)
	if err != nil {
		return err
	}
	for more := status.Unnumbered; more; f.publish(status) {
		if status.Head, more, err = f.store.Number(ctx); err != nil {
			return err
		}
	}
	f.publish(status)
	return nil
}

// publish is called by one goroutine at a time, which f.numbering ensures.
func (f *Feed) publish(status postgres.FeedStatus) {
	old := f.latest.Load()
	if old.Head == status.Head && old.On == status.On {
		f.latest.Store(&state{status, old.outdated})
		return
	}
	f.latest.Store(&state{status, make(chan struct{})})
	close(old.outdated)
}

func (f *Feed) trim(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = f.store.Trim(ctx)
	}
	return err
}

// Enable turns the feed on, or changes its retention. Every write that commits afterwards is in the feed.
func (f *Feed) Enable(ctx context.Context, retention time.Duration) error {
	return f.retry(func() error { return f.store.TurnOn(ctx, retention, true) })
}

// Require turns the feed on with this retention, unless it is on already.
func (f *Feed) Require(ctx context.Context, retention time.Duration) error {
	status, err := f.store.Status(ctx)
	if err != nil || status.On {
		return err
	}
	return f.retry(func() error { return f.store.TurnOn(ctx, retention, false) })
}

// Disable turns the feed off, and drops what it kept.
func (f *Feed) Disable(ctx context.Context) error {
	if err := f.retry(func() error { return f.store.TurnOff(ctx) }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dropLimit)
	defer cancel()
	if err := unlessBusy(f.trim(ctx)); err != nil {
		return fmt.Errorf("%w: the feed is off, and its changes are still being removed: %s", model.ErrOutcomeUnknown, err.Error())
	}
	return nil
}

// retry pauses between tries, because all writes queue behind a try that waits for one of them.
func (f *Feed) retry(try func() error) error {
	return model.RetryBusy(f.config.LockWait, func() error {
		err := try()
		if errors.Is(err, model.ErrBusy) {
			time.Sleep(2 * tick)
		}
		return err
	})
}
