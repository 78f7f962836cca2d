package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/transfer/table"
)

// writeReactions adds the reactions that members lack. One that is there already keeps the earlier of its two
// times, and any time replaces none. One whose member has another of its group is left out.
func writeReactions(ctx context.Context, e *targets.Edit, all []taken) (done outcome, err error) {
	var (
		keys    []int64
		members []string
	)
	for _, t := range all {
		for _, entry := range t.entries {
			if len(t.row.Counts) > 0 { // Most targets of an import are new, and have nothing to look for.
				keys, members = append(keys, t.row.Key), append(members, entry.text)
			}
		}
	}
	held, err := e.Held(ctx, keys, members)
	if err != nil {
		return done, err
	}
	kinds, err := e.Kinds(ctx)
	if err != nil {
		return done, err
	}

	// A reaction gets another time by being removed and added again, which is also what the change feed shows.
	removals, additions := &model.Batch{Cause: model.ByImport}, &model.Batch{Cause: model.ByImport}
	for _, t := range all {
		removal, addition := &model.Change{Target: t.row.Target}, &model.Change{Target: t.row.Target}
		slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) }) // The feed shows the oldest first.
		for _, entry := range t.entries {
			stored := held[postgres.Holder{Key: t.row.Key, Member: entry.text}]
			if rival := rivalOf(entry, stored, kinds); rival != "" {
				done.conflicts = append(done.conflicts, table.LineError{Line: entry.line, Err: fmt.Errorf(
					"%s of member %q on %s %q is left out, since the store has their %s", entry.name, entry.text, entry.kind, entry.id, rival)})
				continue
			}
			reaction := model.ReactionChange{Name: entry.name, Effect: model.React, At: time.UnixMicro(entry.rank), Untimed: entry.rank == lastRank}
			switch same := slices.IndexFunc(stored, func(g model.Given) bool { return g.Reaction == entry.name }); {
			case same < 0:
				done.changed++
			case reaction.Untimed || (!stored[same].Untimed && !reaction.At.Before(stored[same].At)):
				continue
			default:
				removal.Add(entry.text, model.ReactionChange{Name: entry.name, Effect: model.Unreact})
			}
			addition.Add(entry.text, reaction)
		}
		if len(removal.Members) > 0 {
			removals.Changes = append(removals.Changes, removal)
		}
		additions.Changes = append(additions.Changes, addition)
	}
	if err := e.Write(ctx, removals); err != nil {
		return done, err
	}
	done.written = slices.Concat(removals.Changes, additions.Changes)
	return done, e.Write(ctx, additions)
}

// rivalOf names the one among a member's stored reactions that is in the entry's group, and is not the entry's own.
func rivalOf(e entry, stored []model.Given, kinds *model.Kinds) string {
	for _, given := range stored {
		if slices.Contains(slices.Collect(kinds.Specs[e.kind].Rivals(e.name)), given.Reaction) {
			return given.Reaction
		}
	}
	return ""
}

// writeTargets raises view counts, and sets owners and tags. What a row leaves empty stays as it is stored.
func writeTargets(ctx context.Context, e *targets.Edit, all []taken) (done outcome, err error) {
	var (
		views    = &model.Batch{Cause: model.ByImport}
		labelled []*model.Snapshot
	)
	for _, t := range all {
		entry, patch := t.entries[0], model.Patch{}
		if more := -entry.rank - t.row.Views; more > 0 {
			views.Changes = append(views.Changes, &model.Change{Target: t.row.Target, Views: more})
		}
		if entry.text != "" {
			patch.Owner = &entry.text
		}
		if entry.name != "" {
			patch.Tags = new(strings.Split(entry.name, "\t"))
		}
		if patch.Apply(t.row) {
			labelled = append(labelled, t.row)
		}
	}
	if err := e.Update(ctx, labelled); err != nil {
		return done, err
	}
	return outcome{changed: int64(len(views.Changes)), labelled: int64(len(labelled))}, e.Write(ctx, views)
}

// writeBoards puts comments on boards, which it creates if need be. A comment whose row names no board stays where it is.
func writeBoards(ctx context.Context, e *targets.Edit, all []taken) (outcome, error) {
	var (
		moved  []*model.Snapshot
		boards []model.Target
	)
	for _, t := range all {
		board := model.Target{Kind: model.Board, ID: t.entries[0].text}
		if !board.IsZero() && board != t.row.Parent {
			t.row.Parent = board
			moved, boards = append(moved, t.row), append(boards, board)
		}
	}
	if _, err := e.Create(ctx, boards); err != nil {
		return outcome{}, err
	}
	err := e.Rearrange(ctx, moved)
	if errors.As(err, new(model.NotFoundError)) {
		err = model.ErrBusy // A board was deleted after Create found it, so the edit is tried again.
	}
	return outcome{changed: int64(len(moved))}, err
}
