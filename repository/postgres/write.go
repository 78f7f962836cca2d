package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// briefWaits limits a batch's wait for anything but a target's row, such as a
// reaction's row that another program holds. All of the batch would wait with it.
var briefWaits = pg.Settings{"lock_timeout", "20"}

// Write commits a batch in one transaction and one round trip. It never waits for a target: the change
// of one that is held gets ErrBusy, that of one that does not exist ErrMissing, and the rest are applied.
//
// An error is that of the whole batch. It is ErrRolledBack if PostgreSQL refused some part of it.
func (s *Targets) Write(ctx context.Context, batch *model.Batch) error {
	call := newWriteCall(s.epoch, batch, briefWaits)
	if err := s.db.Writes.Commit(ctx, call.Call); err != nil {
		return rolledBack(err)
	}
	return call.report()
}

// WriteSlow is Write after creating the targets that ask for it, which may wait briefly for someone
// else's uncommitted insert. A lone target also waits for its row.
func (s *Targets) WriteSlow(ctx context.Context, batch *model.Batch) error {
	var (
		targets, creatable = model.TargetsOf(batch.Changes)
		call               = newWriteCall(s.epoch, batch, briefWaits)
		deleted            []model.Target
		prepared           bool
	)
	err := s.transact(ctx, s.db.Writes, func(ctx context.Context, tx *Tx) (err error) {
		prepared = false
		if deleted, err = tx.CreateUnlessDeleted(ctx, creatable); err != nil {
			return err
		}
		if len(targets) == 1 {
			if _, err := tx.Lock(ctx, targets, Wait); err != nil {
				return err
			}
		}
		prepared = true
		if err := call.In(ctx, tx.conn); err != nil {
			return err
		}
		return call.report() // A batch that is refused must not leave the targets that were created for it.
	})
	switch {
	case !prepared && errors.Is(err, model.ErrBusy):
		return model.ErrBusy // It is a target that is held, and no single write is at fault.
	case err != nil:
		return rolledBack(err)
	}
	for _, change := range batch.Changes {
		if errors.Is(change.Err, model.ErrMissing) && slices.Contains(deleted, change.Target) {
			change.Err = model.NotFoundError{Target: change.Target}
		}
	}
	return nil
}

// rolledBack marks an error by which PostgreSQL refused a batch, as opposed to one of a store that has failed.
func rolledBack(err error) error {
	if model.StoreFailed(err) || pq.As(err) == nil {
		return err
	}
	return fmt.Errorf("%w: %w", model.ErrRolledBack, err)
}

// Write applies a batch to targets whose rows the transaction has locked.
func (tx *Tx) Write(ctx context.Context, batch *model.Batch) error {
	if len(batch.Changes) == 0 {
		return nil
	}
	call := newWriteCall(tx.epoch, batch, nil)
	if err := call.In(ctx, tx.conn); err != nil {
		return err
	}
	return call.report()
}

// writeCall is one call of likelock.write. migrations/definitions/4_write.sql describes its arguments and its result.
type writeCall struct {
	pg.Call
	batch                   *model.Batch
	refusal, outcomes, mine sql.NullString
}

func newWriteCall(epoch int64, batch *model.Batch, settings pg.Settings) *writeCall {
	var (
		kinds, ids, states                 pq.StringArray
		members, removals, additions, once = pq.StringArray{}, pq.StringArray{}, pq.StringArray{}, pq.StringArray{}
		views, slots, adders               = pq.Int64Array{}, pq.Int64Array{}, pq.Int64Array{}
		times                              timeArray
	)
	type kindReaction struct {
		kind model.Kind
		name string
	}
	added := map[kindReaction]bool{}
	for _, change := range batch.Changes {
		kinds, ids = append(kinds, string(change.Kind)), append(ids, change.ID)
		states, views = append(states, string(change.Expected)), append(views, change.Views)
		for _, member := range change.Members {
			slots, members = append(slots, int64(len(ids))), append(members, member.ID)
			removed := ""
			for _, r := range member.Reactions {
				if r.Effect&model.Unreact != 0 {
					removed += "," + r.Name
				}
				if r.Effect&model.React != 0 {
					times.set(len(additions), r)
					adders, additions = append(adders, int64(len(members))), append(additions, r.Name)
					added[kindReaction{change.Kind, r.Name}] = true
				}
			}
			removals = append(removals, removed)
		}
	}
	for r := range added {
		once = append(once, string(r.kind)+" "+r.name)
	}

	c := &writeCall{batch: batch}
	c.Call = pg.Call{
		Query:    `SELECT * FROM likelock.write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
		Settings: settings,
		Args: []any{
			epoch, unlessZero(batch.Seen.Kinds), unlessZero(batch.Seen.Bans), pg.Deadline(batch.BeginBy),
			string(batch.Cause), unlessZero(batch.Version),
			kinds, ids, states, views, slots, members, removals, adders, additions, times, once,
		},
		Into: []any{&c.refusal, &c.outcomes, &c.mine},
	}
	return c
}

// report gives each change its result, or else returns why the whole batch was refused.
func (c *writeCall) report() error {
	switch c.refusal.String {
	case "stale":
		return model.ErrStale
	case "late":
		return model.ErrLate
	}
	for _, change := range c.batch.Changes {
		outcome, line, _ := strings.Cut(nextLine(&c.outcomes.String), "\t")
		switch outcome {
		case "busy":
			change.Err = model.ErrBusy
		case "missing":
			change.Err = model.ErrMissing
		default:
			change.Before, change.Err = parseLine(line)
			if outcome == "other_state" {
				change.Err = model.ErrOtherState
			}
		}
		for i := range change.Members {
			change.Members[i].Mine = parseMine(nextLine(&c.mine.String))
		}
	}
	return nil
}

// unlessZero turns a zero value into NULL.
func unlessZero[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// timeArray is the times of new reactions, with NULL for the present. It ends with the
// last time that is set, so it is usually empty.
type timeArray []string

func (a *timeArray) set(index int, r model.ReactionChange) {
	if r.At.IsZero() && !r.Untimed {
		return
	}
	for len(*a) < index {
		*a = append(*a, "NULL")
	}
	if r.Untimed {
		*a = append(*a, "-infinity")
	} else {
		*a = append(*a, r.At.UTC().Format(time.RFC3339Nano))
	}
}

func (a timeArray) Value() (driver.Value, error) { return "{" + strings.Join(a, ",") + "}", nil }
