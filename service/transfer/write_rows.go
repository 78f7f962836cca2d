package transfer

import (
	"context"
	"fmt"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/transfer/table"
)

func writeReactions(ctx context.Context, tx *likesrepo.Tx, entries []entry) (done outcome, err error) {
	var list likesrepo.NewReactions
	kind, now := entries[0].kind, time.Now().UnixMicro()
	for _, e := range entries {
		if e.rank == lastRank {
			e.rank = now
		}
		list.IDs, list.Members, list.Micros = append(list.IDs, e.id), append(list.Members, e.text), append(list.Micros, e.rank)
		list.Names, list.Groups = append(list.Names, e.name), append(list.Groups, e.group)
	}
	if kind.IsLike(entries[0].name) {
		done.changed, err = tx.AddLikes(ctx, kind, list.NewLikes)
		return done, err
	}
	added, rivals, err := tx.AddReactions(ctx, kind, list)
	for _, rival := range rivals {
		e := entries[rival.Index]
		done.conflicts = append(done.conflicts, table.LineError{Line: e.line, Err: fmt.Errorf(
			"%s of member %q on %s %q is left out, since the store has their %s", e.name, e.text, kind, e.id, rival.Stored)})
	}
	done.changed = added
	return done, err
}

func writeTargets(ctx context.Context, tx *likesrepo.Tx, entries []entry) (done outcome, err error) {
	var (
		ids, owners, tags []string
		views             []int64
	)
	for _, e := range entries {
		ids, owners, tags, views = append(ids, e.id), append(owners, e.text), append(tags, e.name), append(views, -e.rank)
	}
	if done.changed, err = tx.RaiseViews(ctx, entries[0].kind, ids, views); err == nil {
		done.labelled, err = tx.Label(ctx, entries[0].kind, ids, owners, tags)
	}
	return done, err
}

// writeBoards leaves a comment where it is if its row names no board.
func writeBoards(ctx context.Context, tx *likesrepo.Tx, entries []entry) (outcome, error) {
	var ids, boards []string
	for _, e := range entries {
		if e.text != "" {
			ids, boards = append(ids, e.id), append(boards, e.text)
		}
	}
	moved, err := tx.MoveComments(ctx, ids, boards)
	return outcome{changed: moved}, err
}
