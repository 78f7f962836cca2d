package moderation

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

const (
	// deleteStep is about how many targets one transaction of a delete removes.
	deleteStep = 5000
	// sweepPause is the time between two looks for what other servers' deletes have left.
	sweepPause = 10 * time.Second
)

// Delete removes a target and all below it. Their reactions are out of sight at once, and are swept afterwards.
// A target that does not exist is recorded as deleted too, so that --auto-create does not create it at a late write.
func (m *Moderator) Delete(ctx context.Context, target model.Target) error {
	if _, err := m.config.Kinds.Fresh(ctx, target.Kind, ""); err != nil {
		return err
	}
	return m.inSteps(ctx, "delete", func(ctx context.Context) (more bool, err error) {
		err = m.config.Editor.Do(ctx, m.config.Store.Job, func(ctx context.Context, e *targets.Edit) (err error) {
			more, err = deleteSome(ctx, e, target)
			return err
		})
		m.sweepSoon()
		return more && err == nil, err
	})
}

// deleteSome is one transaction of a delete. It removes the target itself last.
func deleteSome(ctx context.Context, e *targets.Edit, target model.Target) (more bool, err error) {
	// A target without a row gets one. If PostgreSQL has gone back in time, Redis may
	// have a copy of it, and that must be dropped under the row's lock.
	absent, err := e.Create(ctx, []model.Target{target})
	if err != nil {
		return false, err
	}
	rows, err := e.Take(ctx, []model.Target{target}, postgres.Seal)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	if room, err := deleteBelow(ctx, e, rows, deleteStep); err != nil || room <= 0 {
		return true, err
	}
	announced := rows
	if len(absent) > 0 && len(rows[0].Counts) == 0 {
		announced = nil // The change feed must not tell of a target that never was.
	}
	return false, e.Delete(ctx, rows, announced, model.ByDelete)
}

// deleteBelow deletes about room of the targets below parents, the lowest first. It returns the room
// that is left, which is more than 0 only if parents have no child any more.
func deleteBelow(ctx context.Context, e *targets.Edit, parents []*model.Snapshot, room int) (int, error) {
	for children, err := range e.Children(ctx, model.TargetsIn(parents)) {
		if err != nil {
			return 0, err
		}
		room, err = deleteBelow(ctx, e, children, room)
		if err != nil || room <= 0 {
			return 0, err
		}
		if err := e.Claim(ctx, children); err != nil {
			return 0, err
		}
		if err := e.Delete(ctx, children, children, model.ByDelete); err != nil {
			return 0, err
		}
		room -= len(children)
		if room <= 0 {
			break
		}
	}
	return room, nil
}

func (m *Moderator) sweepSoon() {
	select {
	case m.deleted <- struct{}{}:
	default:
	}
}

func (m *Moderator) keepSweeping(ctx context.Context, log *slog.Logger) {
	failures := background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "the reactions of deleted targets cannot be swept", Recovered: "the reactions of deleted targets are swept again",
	}
	for m.sweepSoon(); ; { // A server that was killed may have left some.
		select {
		case <-ctx.Done():
			return
		case <-m.deleted:
		case <-time.After(sweepPause):
		}
		more, err := m.config.Store.Unswept(ctx)
		for more && err == nil {
			began := time.Now()
			more, err = m.config.Store.Sweep(ctx)
			// Nobody waits for a sweep, so it leaves PostgreSQL to the others half of the time.
			more = more && background.Sleep(ctx, time.Since(began))
		}
		if !errors.Is(err, model.ErrBusy) {
			failures.Report(ctx, err)
		}
	}
}
