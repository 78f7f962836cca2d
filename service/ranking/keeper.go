package ranking

import (
	"context"
	"log/slog"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
)

const (
	// tick is how often each server looks for work.
	tick = 250 * time.Millisecond
	// After a turn that has caught up, all servers pause for pauseFactor times as long as it took, up to
	// maxPause. That keeps a quiet site's rankings fresh, and a busy site's to a small share of one core.
	pauseFactor = 50
	maxPause    = 6 * time.Second
)

// Keeper keeps the buckets and the rankings up to date, in turns with the other servers.
type Keeper struct {
	store  *postgres.Rankings
	report func(lag time.Duration, rebuilding bool)
	loop   *background.Group
}

// StartKeeper works in the background until Stop. report, unless nil, is told how far behind the rankings are.
func StartKeeper(store *postgres.Rankings, report func(lag time.Duration, rebuilding bool), log *slog.Logger) *Keeper {
	k := &Keeper{store: store, report: report, loop: background.NewGroup()}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn, Failed: "rankings and statistics cannot be kept up to date", Recovered: "rankings and statistics are kept up to date again",
	}
	k.loop.Every(tick, func(ctx context.Context) {
		more, err := true, error(nil)
		for more && err == nil {
			more, err = k.step(ctx)
		}
		failures.Report(ctx, err)
	})
	return k
}

// Stop ends the background work.
func (k *Keeper) Stop() { k.loop.Stop() }

// step takes a turn if there is work and one is due. more says that the next should follow at once.
func (k *Keeper) step(ctx context.Context) (more bool, err error) {
	backlog, err := k.store.Backlog(ctx)
	if err != nil {
		return false, err
	}
	if k.report != nil {
		k.report(backlog.Now.Sub(backlog.Since), backlog.Rebuilding)
	}
	if !backlog.Due || (!backlog.Queued && !backlog.Aged() && !backlog.Rebuilding) {
		return false, nil
	}
	err = k.store.TakeTurn(ctx, func(ctx context.Context, turn *postgres.RankingTurn) (pause time.Duration, err error) {
		began := time.Now()
		if more, err = turn.Fold(ctx); err == nil && backlog.Aged() {
			var aging bool
			aging, err = turn.Age(ctx)
			more = more || aging
		}
		if more {
			return 0, err
		}
		return min(pauseFactor*time.Since(began), maxPause), err
	})
	// A rebuild reads the whole queue, so it waits until that is short. It has a turn of its own, so that its failure undoes no fold.
	if err != nil || more || !backlog.Rebuilding {
		return more, err
	}
	return false, k.store.TakeTurn(ctx, func(ctx context.Context, turn *postgres.RankingTurn) (time.Duration, error) {
		began := time.Now()
		err := turn.Rebuild(ctx)
		return min(time.Since(began), maxPause), err // A rebuild may go on for hours, so it pauses for as long as it works.
	})
}
