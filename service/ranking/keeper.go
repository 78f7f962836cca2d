package ranking

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
)

const (
	// tick is how often a server looks for work while there is some, or it writes. idlePause is how often otherwise.
	tick      = 250 * time.Millisecond
	idlePause = 2 * time.Second
	// After a turn that has caught up, all servers pause for pauseFactor times as long as it took, within
	// maxPause. That keeps a quiet site's rankings fresh, and a busy site's to a small share of one core.
	pauseFactor = 50
	maxPause    = 6 * time.Second
)

// Keeper keeps the buckets and the rankings up to date, in turns with the other servers.
type Keeper struct {
	store *postgres.Rankings
	loop  *background.Group
	// completeTo is the time up to which the rankings are known to have every write.
	completeTo atomic.Pointer[time.Time]
	rebuilding atomic.Bool
	// busy says that the last look found work.
	busy bool
}

// StartKeeper works in the background until Stop.
func StartKeeper(store *postgres.Rankings, log *slog.Logger) *Keeper {
	k := &Keeper{store: store, loop: background.NewGroup()}
	k.completeTo.Store(new(time.Now()))
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn, Failed: "rankings and statistics cannot be kept up to date", Recovered: "rankings and statistics are kept up to date again",
	}
	idle := background.Idle{Pause: idlePause}
	k.loop.Every(tick, func(ctx context.Context) {
		if !idle.Due(store.Commits(), k.busy) {
			return
		}
		more, err := true, error(nil)
		for more && err == nil {
			more, err = k.step(ctx)
		}
		failures.Report(ctx, err)
	})
	return k
}

// Lag is how far the rankings are behind. It grows while a turn takes long, or while PostgreSQL cannot be asked.
func (k *Keeper) Lag() time.Duration { return max(0, time.Since(*k.completeTo.Load())) }

// Rebuilding says that some stored reactions are in no ranking yet.
func (k *Keeper) Rebuilding() bool { return k.rebuilding.Load() }

// Stop ends the background work.
func (k *Keeper) Stop() { k.loop.Stop() }

// step takes a turn if there is work and one is due. more says that the next should follow at once.
func (k *Keeper) step(ctx context.Context) (more bool, err error) {
	backlog, err := k.store.Backlog(ctx)
	if err != nil {
		return false, err
	}
	k.rebuilding.Store(backlog.Rebuilding)
	if backlog.Queued {
		k.completeTo.Store(new(time.Now().Add(backlog.Since.Sub(backlog.Now))))
	} else {
		k.completeTo.Store(new(time.Now().Add(idlePause + 4*tick))) // The next look is due well before that.
	}
	k.busy = backlog.Queued || backlog.Aged() || backlog.Rebuilding || backlog.Reordering
	if !backlog.Due || !k.busy {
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
		// A write that just missed this turn waits for it, the pause and the next turn.
		took := time.Since(began)
		return max(0, min(pauseFactor*took, maxPause-2*took)), err
	})
	// A rebuild reads the whole queue, so it waits until that is short. It has a turn of its own, so that its failure undoes no fold.
	if err != nil || more || (!backlog.Rebuilding && !backlog.Reordering) {
		return more, err
	}
	return false, k.store.TakeTurn(ctx, func(ctx context.Context, turn *postgres.RankingTurn) (time.Duration, error) {
		began := time.Now()
		work := turn.Reorder
		if backlog.Rebuilding {
			work = turn.Rebuild
		}
		err := work(ctx)
		return min(time.Since(began), maxPause), err // A rebuild may go on for hours, so it pauses for as long as it works.
	})
}
