package buffer

import (
	"cmp"
	"context"
	"slices"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

// Reconcile evicts every copy in Redis whose version does not match its row. If the copy is
// the newer, its unflushed changes are saved first. Call it when PostgreSQL may have lost
// commits, as after a failover or a restore: a flush checks only the copies that have
// unflushed changes.
func (b *Buffer) Reconcile(ctx context.Context) error {
	var failure error
	err := visit(ctx, b.redis.Loaded, func(kind model.Kind, ids []string) error {
		ids, err := b.outOfStep(ctx, kind, ids, true)
		if err != nil {
			return err
		}
		if err := b.Editor.Each(ctx, ids, evict(kind)); err == nil || model.StoreFailed(err) {
			return err
		}
		// One target that is held or refused must not keep the others out of step.
		for _, id := range ids {
			err := b.Editor.Each(ctx, []string{id}, evict(kind))
			if model.StoreFailed(err) {
				return err
			}
			failure = cmp.Or(failure, err)
		}
		return nil
	})
	return cmp.Or(err, failure)
}

// isNewer says whether a closed copy, which does not continue its locked row,
// is the newer of the two. PostgreSQL has then lost the version that the log
// applies to, so it has none of the log. Where that is not certain the answer
// is no, because the log of an older copy may have been saved already.
func (b *Buffer) isNewer(ctx context.Context, tx *likesrepo.Tx, target model.Target, rowVersion int64, closed bufferrepo.Closed) (bool, error) {
	switch stored := b.config.Mode; {
	case closed.Base == 0 || closed.Epoch < stored.ValidFrom || closed.Epoch > stored.Epoch:
		return false, nil // It is unfinished, or from a mode that has been drained, or from another database.
	case bufferrepo.Ordered(rowVersion) && bufferrepo.Ordered(closed.Base):
		if !bufferrepo.Later(closed.Base, rowVersion) {
			return false, nil
		}
	case rowVersion != 0:
		return closed.WasOpen, nil // One of the versions has no order.
	case !closed.WasOpen && !bufferrepo.Recent(closed.Base):
		return false, nil // The row was missing, and the record of its delete may be missing too.
	}
	return notDeletedSince(ctx, tx, target, closed.Base)
}

// notDeletedSince says whether each recorded delete of target is known to have
// come before version. It asks within tx, which PostgreSQL would end as idle if
// the queries for a whole chunk of targets went over another connection.
func notDeletedSince(ctx context.Context, tx *likesrepo.Tx, target model.Target, version int64) (bool, error) {
	deleted, err := tx.DeletedVersions(ctx, target)
	return err == nil && !slices.ContainsFunc(deleted, func(last int64) bool { return !bufferrepo.Later(version, last) }), err
}

// restoreParent puts a comment whose row was lost back on its board, and creates
// that if it was lost too. It returns false if the board has been deleted
// since, which would have taken the comment with it.
func (b *Buffer) restoreParent(ctx context.Context, tx *likesrepo.Tx, comment string, closed bufferrepo.Closed) (bool, error) {
	if _, err := tx.PinBoard(ctx, closed.Parent); err != nil { // It waits for a delete that is under way.
		return false, err
	}
	alive, err := notDeletedSince(ctx, tx, model.Target{Kind: model.Board, ID: closed.Parent}, closed.Base)
	if err != nil || !alive {
		return false, err
	}
	if _, err := tx.Create(ctx, model.Board, []string{closed.Parent}); err != nil {
		return false, err
	}
	return true, tx.MoveComment(ctx, comment, closed.Parent)
}

// mismatches is the ids of the copies in one claim that did not continue their rows.
type mismatches struct {
	// newer had their logs saved. older had logs, which were left out.
	newer, older []string
}

func (b *Buffer) report(kind model.Kind, found mismatches) {
	if n := len(found.newer); n > 0 {
		b.log.Error("PostgreSQL has gone back in time; what it had saved since is lost, and what waits in Redis is kept",
			"kind", kind, "targets", n, "first", found.newer[0])
		b.config.OnRewind(n)
	}
	if n := len(found.older); n > 0 {
		b.log.Warn("dropping changes in Redis that PostgreSQL has saved or overtaken, or that belong to another database",
			"kind", kind, "targets", n, "first", found.older[0])
		b.config.OnStale(n)
	}
}
