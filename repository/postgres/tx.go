package postgres

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Tx is a READ COMMITTED transaction on targets. Its waits for a row soon end in ErrBusy.
type Tx struct {
	conn  *sqlx.Conn
	epoch int64
}

// TxFunc is the work of a transaction, which commits if it returns nil. It may
// be called again after a run that was rolled back.
type TxFunc func(context.Context, *Tx) error

// Transact runs fn in a short transaction.
func (s *Targets) Transact(ctx context.Context, fn TxFunc) error {
	return s.transact(ctx, s.db.Edits, fn)
}

// Job is Transact for statements that may take up to a minute.
func (s *Targets) Job(ctx context.Context, fn TxFunc) error { return s.transact(ctx, s.db.Jobs, fn) }

func (s *Targets) transact(ctx context.Context, pool *pg.Pool, fn TxFunc) error {
	return pool.TransactByIndex(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		return fn(ctx, &Tx{conn: conn, epoch: s.epoch})
	})
}

// Read answers each lookup as the transaction sees it, with nil for a target that does not exist.
func (tx *Tx) Read(ctx context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
	found, _, err := lookUp(ctx, tx.conn, tx.epoch, lookups)
	return found, err
}

// CheckEpoch fails with ErrModeSwitched if the mode has been switched.
func (tx *Tx) CheckEpoch(ctx context.Context) error {
	return tx.exec(ctx, `SELECT likelock.check_epoch($1)`, tx.epoch)
}

func (tx *Tx) exec(ctx context.Context, statement string, args ...any) error {
	_, err := tx.conn.ExecContext(ctx, statement, args...)
	return err
}

// selectLines runs a query that selects likelock.line of each row.
func (tx *Tx) selectLines(ctx context.Context, query string, args ...any) ([]*model.Snapshot, error) {
	var lines []string
	if err := tx.conn.SelectContext(ctx, &lines, query, args...); err != nil {
		return nil, err
	}
	return parseLines(lines)
}

// LockMode is a way to lock a target's row.
type LockMode string

// The lock modes.
const (
	// Wait and Skip keep all others from changing the target. Wait waits briefly for a row that
	// someone else holds, and Skip leaves it out.
	Wait LockMode = "FOR NO KEY UPDATE"
	Skip LockMode = "FOR NO KEY UPDATE SKIP LOCKED"
	// Pin keeps a target from being deleted, moved or given another state, and does not hold up its reactions.
	Pin LockMode = "FOR KEY SHARE"
	// Seal is Wait, and also keeps the target from being pinned. So it gains no child.
	Seal LockMode = "FOR UPDATE"
)

// Lock locks the rows of those of targets that exist, and returns them, in the order of kind and id.
func (tx *Tx) Lock(ctx context.Context, targets []model.Target, mode LockMode) ([]*model.Snapshot, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	kinds, ids := columns(slices.Compact(slices.SortedFunc(slices.Values(targets), model.Target.Compare)))
	return tx.selectLines(ctx, `
		SELECT line FROM unnest($1::text[], $2::text[]) AS asked(kind, id), LATERAL (
			SELECT likelock.line(target) FROM likelock.stored_targets AS target
			WHERE kind = asked.kind AND id = asked.id AND shard = likelock.shard(asked.kind, asked.id) `+string(mode)+`) AS locked`,
		kinds, ids)
}

// childrenPage is how many rows Children locks at once.
const childrenPage = 1000

// Children seals parents, and then locks and yields their children, some at a time.
func (tx *Tx) Children(ctx context.Context, parents []model.Target) iter.Seq2[[]*model.Snapshot, error] {
	return func(yield func([]*model.Snapshot, error) bool) {
		_, err := tx.Lock(ctx, parents, Seal)
		// Each page goes on with the parent in which the one before ended.
		for last := (model.Target{}); err == nil; {
			var page []*model.Snapshot
			kinds, ids := columns(parents)
			page, err = tx.selectLines(ctx, `
				SELECT line FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS parent(kind, id, n), LATERAL (
					SELECT likelock.line(child) FROM likelock.stored_targets AS child
					WHERE parent_kind = parent.kind AND parent_id = parent.id
						AND (parent_kind, parent_id, kind, id) > (parent.kind, parent.id, CASE n WHEN 1 THEN $3 ELSE '' END, $4)
					ORDER BY kind, id FOR NO KEY UPDATE) AS locked
				LIMIT $5`, kinds, ids, string(last.Kind), last.ID, childrenPage)
			if err == nil && (len(page) == 0 || !yield(page, nil) || len(page) < childrenPage) {
				return
			}
			if err == nil {
				final := page[childrenPage-1]
				parents, last = parents[slices.Index(parents, final.Parent):], final.Target
			}
		}
		yield(nil, err)
	}
}

// deletedLately is true if the target named asked was deleted within the last $3 seconds, and otherwise NULL.
const deletedLately = `(
	SELECT true FROM likelock.deleted_targets
	WHERE kind = asked.kind AND id = asked.id AND shard = likelock.shard(asked.kind, asked.id)
		AND deleted_at > now() - make_interval(secs => $3) LIMIT 1)`

// Create adds those of targets that do not exist, and returns them.
func (tx *Tx) Create(ctx context.Context, targets []model.Target) (created []model.Target, err error) {
	return tx.create(ctx, targets, 0)
}

// create also leaves out the targets that were deleted within the given time, unless that is 0.
func (tx *Tx) create(ctx context.Context, targets []model.Target, deletedWithin time.Duration) (created []model.Target, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	// An insert that meets a row being updated waits for it, so rows that are plainly there are left out first.
	// The lock on the kind keeps it from being deleted, and leaves out the targets of one that has been.
	kinds, ids := columns(slices.SortedFunc(slices.Values(targets), model.Target.Compare))
	err = tx.conn.SelectContext(ctx, &created, `
		INSERT INTO likelock.stored_targets (key, shard, kind, id)
		SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id FROM unnest($1::text[], $2::text[]) AS asked(kind, id)
		WHERE (SELECT true FROM likelock.find(kind, id)) IS NULL AND (SELECT true FROM likelock.kinds WHERE name = kind FOR KEY SHARE)
			AND ($3::float8 IS NULL OR `+deletedLately+` IS NULL)
		ON CONFLICT DO NOTHING RETURNING kind, id`, kinds, ids, unlessZero(deletedWithin.Seconds()))
	return created, err
}

// CreateUnlessDeleted is Create for --auto-create. It leaves out, and returns, the targets that were deleted lately.
func (tx *Tx) CreateUnlessDeleted(ctx context.Context, targets []model.Target) (deleted []model.Target, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	created, err := tx.create(ctx, targets, model.DeletesKept)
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

// Update stores the states, parent, owner and tags of locked rows.
func (tx *Tx) Update(ctx context.Context, rows []*model.Snapshot) error {
	if len(rows) == 0 {
		return nil
	}
	var states, ownStates, parentKinds, parentIDs, owners, tags pq.StringArray
	for _, row := range rows {
		states, ownStates = append(states, string(row.State)), append(ownStates, string(row.OwnState))
		parentKinds, parentIDs = append(parentKinds, string(row.Parent.Kind)), append(parentIDs, row.Parent.ID)
		owners, tags = append(owners, row.Owner), append(tags, strings.Join(row.Tags, "\t"))
	}
	return tx.exec(ctx, `
		UPDATE likelock.stored_targets AS target
		SET state = new.state, own_state = new.own_state, parent_kind = nullif(new.parent_kind, ''),
			parent_id = nullif(new.parent_id, ''), owner = nullif(new.owner, ''), tags = string_to_array(new.tags, E'\t')
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[])
			AS new(key, state, own_state, parent_kind, parent_id, owner, tags)
		WHERE target.key = new.key AND target.shard = likelock.shard(new.key)`,
		keysOf(rows), states, ownStates, parentKinds, parentIDs, owners, tags)
}

// SetVersion gives version to locked rows.
func (tx *Tx) SetVersion(ctx context.Context, rows []*model.Snapshot, version int64) error {
	return tx.exec(ctx, `UPDATE likelock.stored_targets SET version = $2 WHERE key = ANY ($1)`, keysOf(rows), version)
}

// Disown clears member as the owner of up to limit targets, and returns of how many.
func (tx *Tx) Disown(ctx context.Context, member string, limit int) (int64, error) {
	return pg.Exec(ctx, tx.conn, `
		UPDATE likelock.stored_targets SET owner = NULL
		WHERE key = ANY (ARRAY(SELECT key FROM likelock.stored_targets WHERE owner = $1 LIMIT $2 FOR NO KEY UPDATE))`, member, limit)
}
