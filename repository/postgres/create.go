package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// deletedLately is true if the target named asked was deleted within the last $3 seconds, and otherwise NULL.
const deletedLately = `(
	SELECT true FROM likelock.deleted_targets
	WHERE kind = asked.kind AND id = asked.id AND shard = likelock.shard(asked.kind, asked.id)
		AND deleted_at > now() - make_interval(secs => $3) LIMIT 1)`

// Create adds those of targets that do not exist, without a time of creation, and returns them.
func (tx *Tx) Create(ctx context.Context, targets []model.Target) (created []model.Target, err error) {
	return tx.create(ctx, targets, "-infinity", 0)
}

// CreateNow is Create for targets that are new to the site too, and so were created at present.
func (tx *Tx) CreateNow(ctx context.Context, targets []model.Target) (created []model.Target, err error) {
	return tx.create(ctx, targets, "now", 0)
}

// create takes the time as PostgreSQL spells it. It also leaves out the targets that were deleted within the
// given time, unless that is 0.
func (tx *Tx) create(ctx context.Context, targets []model.Target, at string, deletedWithin time.Duration) (created []model.Target, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	// An insert that meets a row being updated waits for it, so rows that are plainly there are left out first.
	// The lock on the kind keeps it from being deleted, and leaves out the targets of one that has been.
	kinds, ids := columns(slices.SortedFunc(slices.Values(targets), model.Target.Compare))
	err = tx.conn.SelectContext(ctx, &created, `
		WITH created AS (
			INSERT INTO likelock.stored_targets (key, shard, kind, id, created_at)
			SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id, $4::timestamptz
			FROM unnest($1::text[], $2::text[]) AS asked(kind, id)
			WHERE (SELECT true FROM likelock.find(kind, id)) IS NULL AND (SELECT true FROM likelock.kinds WHERE name = kind FOR KEY SHARE)
				AND ($3::float8 IS NULL OR `+deletedLately+` IS NULL)
			ON CONFLICT DO NOTHING RETURNING key, kind, id
		), queued AS (`+queueForOrders("created")+`)
		SELECT kind, id FROM created`, kinds, ids, unlessZero(deletedWithin.Seconds()), at)
	return created, err
}

// CreateUnlessDeleted is CreateNow for --auto-create. It leaves out, and returns, the targets that were deleted lately.
func (tx *Tx) CreateUnlessDeleted(ctx context.Context, targets []model.Target) (deleted []model.Target, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	created, err := tx.create(ctx, targets, "now", model.DeletesKept)
	if err != nil {
		return nil, err
	}
	kinds, ids := columns(targets)
	err = tx.conn.SelectContext(ctx, &deleted, `
		SELECT kind, id FROM unnest($1::text[], $2::text[]) AS asked(kind, id) WHERE `+deletedLately,
		kinds, ids, model.DeletesKept.Seconds())
	// The insert may have waited for a delete, whose record only this second statement sees.
	revived := slices.DeleteFunc(created, func(target model.Target) bool { return !slices.Contains(deleted, target) })
	if err != nil || len(revived) == 0 {
		return deleted, err
	}
	rows, err := tx.Lock(ctx, revived, Seal)
	if err != nil {
		return nil, err
	}
	return deleted, tx.Uncreate(ctx, rows)
}

// Uncreate takes back the Create of rows, and leaves no record of them.
func (tx *Tx) Uncreate(ctx context.Context, rows []*model.Snapshot) error {
	return tx.exec(ctx, `DELETE FROM likelock.stored_targets WHERE key = ANY ($1)`, keysOf(rows))
}
