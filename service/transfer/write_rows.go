package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/transfer/table"
)

// writeReactions adds the reactions that members lack, as Edit.Adopt does. It leaves out an emoji for which the target has no room.
func writeReactions(ctx context.Context, e *targets.Edit, all []taken) (done outcome, err error) {
	var (
		given   []model.Given
		entries []entry
	)
	leaveOut := func(entry entry, reason string) {
		done.conflicts = append(done.conflicts, table.LineError{Line: entry.line, Err: fmt.Errorf(
			"%s of member %q on %s %q is left out, since %s", entry.name, entry.text, entry.kind, entry.id, reason)})
	}
	for _, t := range all {
		emoji := model.EmojiNeeds{}
		slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) }) // The feed shows the oldest first.
		for _, entry := range t.entries {
			if entry.text == "" {
				continue
			}
			if _, known := emoji[entry.name]; !known && model.IsEmoji(entry.name) {
				if emoji[entry.name] = 0; !emoji.MetBy(t.row.Counts) {
					delete(emoji, entry.name)
					leaveOut(entry, fmt.Sprintf("the target has %d different emoji", model.MaxEmoji))
					continue
				}
			}
			g := model.Given{Target: t.row.Target, Key: t.row.Key, Reaction: entry.name, Member: entry.text, Untimed: entry.rank == lastRank}
			if !g.Untimed {
				g.At = time.UnixMicro(entry.rank)
			}
			given, entries = append(given, g), append(entries, entry)
		}
	}
	adopted, err := e.Adopt(ctx, given, model.ByImport)
	for _, i := range slices.Sorted(maps.Keys(adopted.Rivals)) {
		leaveOut(entries[i], "the store has their "+adopted.Rivals[i])
	}
	done.changed = adopted.Added
	return done, err
}

// writeTargets raises view counts, and sets owners, tags, times and parents. What a row leaves empty stays as it is stored.
func writeTargets(ctx context.Context, e *targets.Edit, all []taken) (done outcome, err error) {
	var (
		views           = &model.Batch{Cause: model.ByImport}
		labelled, moved []*model.Snapshot
		parents         []model.Target
	)
	for _, t := range all {
		entry, parent := t.entries[0], t.row.Parent
		if more := -entry.rank - t.row.Views; more > 0 {
			views.Changes = append(views.Changes, &model.Change{Target: t.row.Target, Views: more})
		}
		switch changed := entry.patch().Apply(t.row); {
		case t.row.Parent != parent:
			moved, parents = append(moved, t.row), append(parents, t.row.Parent)
		case changed:
			labelled = append(labelled, t.row)
		}
	}
	if err := e.Update(ctx, labelled); err != nil {
		return done, err
	}
	// A parent's own row may come later in the file.
	if _, err := e.Create(ctx, parents); err != nil {
		return done, err
	}
	if _, err := e.Lock(ctx, model.TargetsIn(moved), postgres.Seal); err != nil {
		return done, err
	}
	if err := e.Rearrange(ctx, moved); errors.As(err, new(model.NotFoundError)) {
		return done, model.ErrBusy // A parent was deleted after Create found it, so the edit is tried again.
	} else if err != nil {
		return done, err
	}
	return outcome{changed: int64(len(views.Changes)), labelled: int64(len(labelled) + len(moved))}, e.Write(ctx, views)
}

// patch is what an entry sets on its target.
func (e entry) patch() (patch model.Patch) {
	if e.text != "" {
		patch.Owner = &e.text
	}
	if e.name != "" {
		patch.Tags = new(strings.Split(e.name, "\t"))
	}
	if !e.parent.IsZero() {
		patch.Parent = &e.parent
	}
	if e.created != 0 {
		patch.CreatedAt = new(time.UnixMicro(e.created))
	}
	return patch
}
