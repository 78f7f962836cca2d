package likes

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// batch is one call of the SQL function likelock.apply_boards, apply_comments or
// apply_other_targets. migrations/0009_writes.sql describes its arguments.
type batch struct {
	kind model.Kind
	// cause is ByMember unless it is set.
	cause model.Cause
	// version, unless 0, goes to every target.
	epoch, version int64
	changes        []*model.Change
}

// write makes the call through send, after the statements in settings, and gives each change its result.
func (b batch) write(ctx context.Context, send func(context.Context, pg.Call) error, settings string) error {
	var (
		outcomes, likes, views                pq.Int64Array
		parents, states, counts, labels, mine pq.StringArray
		liked                                 pq.BoolArray
	)
	function, err := b.function()
	if err != nil {
		return err
	}
	into := []any{&outcomes, &likes, &views, &parents, &states, &counts, &labels, &liked, &mine}
	if err := send(ctx, pg.Call{Settings: settings, Function: function, Into: into}); err != nil {
		return err
	}
	member := 0
	for i, change := range b.changes {
		change.Err = [...]error{nil, model.ErrBusy, model.ErrMissing, model.ErrOtherState}[outcomes[i]]
		change.Before = model.State{ID: change.ID, Likes: likes[i], Views: views[i], Parent: parents[i], Moderation: model.Moderation(states[i])}
		if change.Detailed {
			if change.Before.Details, err = parseDetails(counts[i], labels[i]); err != nil {
				return err
			}
		}
		for j := range change.Members {
			change.Members[j].Liked = b.kind.BuiltIn() && liked[member]
			if change.Detailed {
				change.Members[j].Mine = parseMine(mine[member])
			}
			member++
		}
	}
	return nil
}

// function spells out the call with quoted literals.
func (b batch) function() (string, error) {
	total, detailed, seen := 0, false, b.changes[0].Seen
	for _, change := range b.changes {
		total, detailed = total+len(change.Members), detailed || change.Detailed
		seen.Kinds = cmp.Or(seen.Kinds, change.Seen.Kinds)
	}
	var (
		ids, expected    = make(pq.StringArray, len(b.changes)), make(pq.StringArray, len(b.changes))
		views            = make(pq.Int64Array, len(b.changes))
		slots, effects   = make(pq.Int64Array, 0, total), make(pq.Int64Array, 0, total)
		members          = make(pq.StringArray, 0, total)
		reactors, others = pq.Int64Array{}, pq.Int64Array{}
		names            = pq.StringArray{}
		times, nameTimes timeArray
	)
	for i, change := range b.changes {
		ids[i], views[i], expected[i] = change.ID, change.Views, string(change.Expected)
		for _, member := range change.Members {
			times.set(len(members), member.At)
			slots, members, effects = append(slots, int64(i+1)), append(members, member.ID), append(effects, int64(member.Effect))
			// Removals come first, so that the change feed never shows a member with two votes.
			slices.SortStableFunc(member.Others, func(a, b model.ReactionChange) int { return cmp.Compare(b.Effect, a.Effect) })
			for _, other := range member.Others {
				nameTimes.set(len(names), other.At)
				reactors, names, others = append(reactors, int64(len(members))), append(names, other.Name), append(others, int64(other.Effect))
			}
		}
	}
	bansSeen := "infinity"
	if !seen.Bans.IsZero() {
		bansSeen = seen.Bans.UTC().Format(time.RFC3339Nano)
	}

	var query strings.Builder
	fmt.Fprintf(&query, forKind(b.kind, `likelock.apply_{targets}(%d,%d,{'kind'},'%s',%d,'%s',%t`),
		b.epoch, b.version, cmp.Or(b.cause, model.ByMember), seen.Kinds, bansSeen, detailed)
	for _, array := range []driver.Valuer{ids, views, expected, slots, members, effects, times, reactors, names, others, nameTimes} {
		value, err := array.Value()
		if err != nil {
			return "", err
		}
		text, _ := value.(string) // Value gives a string for every array that is not nil.
		query.WriteByte(',')
		query.WriteString(pq.QuoteLiteral(text))
	}
	query.WriteByte(')')
	return query.String(), nil
}

// timeArray is an array of times with NULL for the present. It ends with the
// last time that is set, so it is usually empty.
type timeArray []string

func (a *timeArray) set(index int, at time.Time) {
	if at.IsZero() {
		return
	}
	for len(*a) < index {
		*a = append(*a, "NULL")
	}
	*a = append(*a, at.UTC().Format(time.RFC3339Nano))
}

func (a timeArray) Value() (driver.Value, error) { return "{" + strings.Join(a, ",") + "}", nil }
