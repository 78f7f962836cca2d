package postgres

import (
	"database/sql"
	"encoding/json"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// writeCall is one call of likelock.write. migrations/definitions/4_write.sql describes its arguments and its result.
type writeCall struct {
	pg.Call
	batch                *model.Batch
	refusal, lines, mine sql.NullString
	busy, unexpected     pq.Int64Array
}

// writeArrays is the arguments that a batch's changes fill.
type writeArrays struct {
	kinds, ids, states, members, removals, additions textArray
	views, slots, adders                             pq.Int64Array
	owners, emoji, times, timings                    sparseArray
	added                                            map[kindReaction]bool
}

type kindReaction struct {
	kind model.Kind
	name string
}

func newWriteCall(epoch int64, batch *model.Batch, settings pg.Settings) *writeCall {
	a := writeArrays{slots: []int64{}, adders: []int64{}, added: map[kindReaction]bool{}} // A nil slice would be NULL.
	for _, change := range batch.Changes {
		a.addChange(change)
	}
	var added textArray
	for r := range a.added {
		added = append(added, string(r.kind)+" "+r.name)
	}

	c := &writeCall{batch: batch}
	c.Call = pg.Call{
		Query:    `SELECT * FROM likelock.write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`,
		Settings: settings,
		Args: []any{
			epoch, unlessZero(batch.Seen.Kinds), unlessZero(batch.Seen.Bans), pg.Deadline(batch.BeginBy),
			string(batch.Cause), unlessZero(batch.Version),
			a.kinds, a.ids, a.states, a.owners, a.emoji, a.views, a.slots, a.members, a.removals,
			a.adders, a.additions, a.times, a.timings, added,
		},
		Into: []any{&c.refusal, &c.lines, &c.busy, &c.unexpected, &c.mine},
	}
	return c
}

func (a *writeArrays) addChange(change *model.Change) {
	if owner := change.Expected.Owner; owner != nil {
		a.owners.set(len(a.ids), *owner)
	}
	if needs := change.Expected.Emoji; len(needs) > 0 {
		text, _ := json.Marshal(needs) // Strings and integers cannot fail.
		a.emoji.set(len(a.ids), string(text))
	}
	a.kinds, a.ids = append(a.kinds, string(change.Kind)), append(a.ids, change.ID)
	a.states, a.views = append(a.states, string(change.Expected.State)), append(a.views, change.Views)
	for _, member := range change.Members {
		a.slots, a.members = append(a.slots, int64(len(a.ids))), append(a.members, member.ID)
		removed := ""
		for _, r := range member.Reactions {
			if r.Effect&model.Unreact != 0 {
				removed += "," + r.Name
			}
			if r.Effect&model.React != 0 {
				a.addReaction(change.Kind, r)
			}
		}
		a.removals = append(a.removals, removed)
	}
}

// addReaction adds a reaction of the last member.
func (a *writeArrays) addReaction(kind model.Kind, r model.ReactionChange) {
	if !r.At.IsZero() {
		a.times.set(len(a.additions), storedTime(r.At))
	}
	if r.Timing != model.TimeLive {
		a.timings.set(len(a.additions), string(r.Timing))
	}
	a.adders, a.additions = append(a.adders, int64(len(a.members))), append(a.additions, r.Name)
	if !model.IsEmoji(r.Name) {
		a.added[kindReaction{kind, r.Name}] = true
	}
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
		if line := nextLine(&c.lines.String); line == "" {
			change.Err = model.ErrMissing
		} else {
			change.Before, change.Err = parseLine(line)
		}
		for i := range change.Members {
			change.Members[i].Mine = parseMine(nextLine(&c.mine.String))
		}
	}
	for _, slot := range c.busy {
		c.batch.Changes[slot-1].Err = model.ErrBusy
	}
	for _, slot := range c.unexpected {
		if change := c.batch.Changes[slot-1]; change.Err == nil {
			change.Err = model.ErrUnexpected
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
