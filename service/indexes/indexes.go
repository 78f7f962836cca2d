// Package indexes builds the missing indexes, in the background for a server or in the
// foreground for a command. Package repository/indexes says which they are.
//
// It is not for other programs to import.
package indexes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	indexesrepo "github.com/likelock/likelock/repository/indexes"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// startWait is how long a server's start waits for the indexes. That is enough for small tables.
	startWait = time.Second
	// A server looks again after busyPause while an index is missing, and otherwise
	// after idlePause, since an operator may add a partition at any time.
	busyPause, idlePause = time.Second, time.Minute
	// The rest after a failed build doubles from the first of these to the second, because each try may read a whole table.
	minRest, maxRest = 2 * time.Second, time.Hour
)

// Builder builds indexes in the background.
type Builder struct {
	store     *indexesrepo.Store
	onMissing func(indexes int)
	log       *slog.Logger
	running   *background.Group

	failures *background.FailureLog
	// No build begins before restUntil. rest is the length of the last rest.
	restUntil time.Time
	rest      time.Duration
}

// Start builds missing indexes until Stop. It returns when its first try has ended, or after a
// second. onMissing, unless nil, is told how many are missing.
func Start(ctx context.Context, store *indexesrepo.Store, onMissing func(indexes int), log *slog.Logger) *Builder {
	if onMissing == nil {
		onMissing = func(int) {}
	}
	b := &Builder{store: store, onMissing: onMissing, log: log, running: background.NewGroup(), failures: &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "an index is missing, so some lists or rankings are slow", Recovered: "no index is missing any more",
	}}
	waiting, tried := context.WithTimeout(ctx, startWait)
	b.running.Go(func(ctx context.Context) {
		for ctx.Err() == nil {
			pause := b.try(ctx)
			tried()
			background.Sleep(ctx, pause)
		}
	})
	<-waiting.Done()
	return b
}

// Stop cancels the build under way, which another server then starts again.
func (b *Builder) Stop() { b.running.Stop() }

// try builds what it can, and returns when to try again.
func (b *Builder) try(ctx context.Context) time.Duration {
	missing, err := b.count(ctx)
	if err == nil && slices.ContainsFunc(missing, isOwned) {
		if time.Now().Before(b.restUntil) {
			return busyPause
		}
		if err = build(ctx, b.store, b.log); errors.Is(err, model.ErrBusy) {
			return busyPause
		} else if err != nil {
			b.rest = min(max(2*b.rest, minRest), maxRest)
			b.restUntil = time.Now().Add(b.rest)
			b.failures.Report(ctx, err)
			return busyPause
		}
		missing, err = b.count(ctx)
	}
	switch {
	case model.StoreFailed(err): // That says nothing of the indexes, and the heartbeat logs it.
		return busyPause
	case err == nil && len(missing) > 0:
		err = stillMissing(missing[0])
	}
	if b.failures.Report(ctx, err); err != nil {
		return busyPause
	}
	b.rest = 0
	return idlePause
}

func (b *Builder) count(ctx context.Context) ([]indexesrepo.Index, error) {
	missing, err := b.store.Missing(ctx)
	if err == nil {
		b.onMissing(len(missing))
	}
	return missing, err
}

// BuildAll returns nil once no index is missing. It waits for the builds of other processes.
func BuildAll(ctx context.Context, store *indexesrepo.Store, log *slog.Logger) error {
	err := build(ctx, store, log)
	if errors.Is(err, model.ErrBusy) {
		log.Info("waiting for another process that is building an index")
	}
	for errors.Is(err, model.ErrBusy) {
		background.Sleep(ctx, busyPause/4)
		err = build(ctx, store, log)
	}
	if err != nil {
		return err
	}
	missing, err := store.Missing(ctx)
	if err == nil && len(missing) > 0 {
		return stillMissing(missing[0])
	}
	return err
}

func build(ctx context.Context, store *indexesrepo.Store, log *slog.Logger) error {
	var began time.Time
	err := store.Build(ctx, func(index indexesrepo.Index) {
		if began.IsZero() {
			began = time.Now()
		}
		log.Info("building an index", "index", index.Name, "table", index.Table, "again", index.Invalid != "")
	})
	if err == nil && !began.IsZero() {
		log.Info("built the indexes", "took", time.Since(began).Round(time.Millisecond))
	}
	return err
}

func isOwned(index indexesrepo.Index) bool { return index.Owned }

func stillMissing(index indexesrepo.Index) error {
	if index.Owned {
		return fmt.Errorf("%s still lacks the index %s", index.Table, index.Name)
	}
	return fmt.Errorf("%s lacks the index %s, and this user does not own it; run likelock migrate as its owner", index.Table, index.Name)
}
