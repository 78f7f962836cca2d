package buffer

import (
	"cmp"
	"context"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// Reconcile evicts every copy in Redis whose version does not match its row. If the copy is
// the newer, its unflushed changes are saved first. Call it when PostgreSQL may have lost
// commits, as after a failover or a restore: a flush checks only the copies that have
// unflushed changes.
func (b *Buffer) Reconcile(ctx context.Context) error {
	var failure error
	err := visit(ctx, b.redis.Loaded, func(some []model.Target) error {
		some, err := b.outOfStep(ctx, some, true)
		if err == nil && len(some) > 0 {
			err = apart(some, func(some []model.Target) error { return b.editor.Each(ctx, some, evict) })
		}
		if model.StoreFailed(err) {
			return err
		}
		failure = cmp.Or(failure, err)
		return nil
	})
	return cmp.Or(err, failure)
}

// isNewer says whether a closed copy, which does not continue its locked row,
// is the newer of the two. PostgreSQL has then lost the version that the log
// applies to, so it has none of the log. Where that is not certain the answer
// is no, because the log of an older copy may have been saved already.
func (b *Buffer) isNewer(ctx context.Context, tx *postgres.Tx, row *model.Snapshot, closed redisstore.Closed) (bool, error) {
	switch stored := b.config.Mode; {
	case closed.Base == 0 || closed.Epoch < stored.ValidFrom || closed.Epoch > stored.Epoch:
		return false, nil // It is unfinished, or from a mode that has been drained, or from another database.
	case redisstore.Ordered(row.Version) && redisstore.Ordered(closed.Base):
		if !redisstore.Later(closed.Base, row.Version) {
			return false, nil
		}
	case row.Version != 0:
		return closed.WasOpen, nil // One of the versions has no order.
	case !closed.WasOpen && !redisstore.Recent(closed.Base):
		return false, nil // The row was missing, and the record of its delete may be missing too.
	}
	return notDeletedSince(ctx, tx, row.Target, closed.Base)
}

// notDeletedSince says whether each recorded delete of target is known to have
// come before version. It asks within tx, which PostgreSQL would end as idle if
// the queries for a whole chunk of targets went over another connection.
func notDeletedSince(ctx context.Context, tx *postgres.Tx, target model.Target, version int64) (bool, error) {
	deleted, err := tx.DeletedVersions(ctx, target)
	return err == nil && !slices.ContainsFunc(deleted, func(last int64) bool { return !redisstore.Later(version, last) }), err
}

// restoreParent puts a target whose row was lost back below its parent, and creates
// that if it was lost too. It returns false if the parent has been deleted
// since, which would have taken the target with it.
func restoreParent(ctx context.Context, tx *postgres.Tx, row *model.Snapshot, closed redisstore.Closed) (bool, error) {
	parent := []model.Target{closed.Parent}
	if _, err := tx.Lock(ctx, parent, postgres.Pin); err != nil { // It waits for a delete that is under way.
		return false, err
	}
	alive, err := notDeletedSince(ctx, tx, closed.Parent, closed.Base)
	if err != nil || !alive {
		return false, err
	}
	if _, err := tx.Create(ctx, parent); err != nil {
		return false, err
	}
	found, err := tx.Read(ctx, model.Lookups(parent, "", model.AllParts))
	if err != nil || found[0] == nil { // Its kind may have been lost as well.
		return true, err
	}
	row.Parent, row.State = closed.Parent, row.OwnState.Stricter(found[0].State)
	return true, tx.Update(ctx, []*model.Snapshot{row})
}

// mismatches is the copies in one claim that did not continue their rows.
type mismatches struct {
	// newer had their logs saved now. The logs of the others were left out. Those of saved had reached their rows
	// before: an edit could not drop the copy afterwards, or Redis has come back with an earlier one. Those of
	// lost were taking writes until now, which no row has.
	newer, saved, lost []model.Target
}

func (b *Buffer) report(found mismatches) {
	if n := len(found.newer); n > 0 {
		b.log.Error("PostgreSQL has gone back in time; what it had saved since is lost, and what waits in Redis is kept",
			"targets", n, "first", found.newer[0].String())
		b.config.OnRewind(n)
	}
	if n := len(found.saved); n > 0 {
		b.log.Info("removing copies from Redis whose rows have moved on", "targets", n, "first", found.saved[0].String())
	}
	if n := len(found.lost); n > 0 {
		b.log.Warn("dropping changes in Redis that PostgreSQL has overtaken, or that belong to another database",
			"targets", n, "first", found.lost[0].String())
		b.config.OnStale(n)
	}
}
