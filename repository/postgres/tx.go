package postgres

import (
	"context"
	"iter"
	"slices"
	"strings"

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
	// TryPin leaves out a row that is sealed.
	Pin    LockMode = "FOR KEY SHARE"
	TryPin LockMode = "FOR KEY SHARE SKIP LOCKED"
	// Seal is Wait, and also keeps the target from being pinned. So it gains no child. Seal a row before
	// you update it: PostgreSQL makes even TryPin wait for a seal on a newer version of the row.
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

// Children seals and yields the children of sealed parents, some at a time.
func (tx *Tx) Children(ctx context.Context, parents []model.Target) iter.Seq2[[]*model.Snapshot, error] {
	return func(yield func([]*model.Snapshot, error) bool) {
		// Each page goes on with the parent in which the one before ended.
		for last := (model.Target{}); ; {
			kinds, ids := columns(parents)
			page, err := tx.selectLines(ctx, `
				SELECT line FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS parent(kind, id, n), LATERAL (
					SELECT likelock.line(child) FROM likelock.stored_targets AS child
					WHERE parent_kind = parent.kind AND parent_id = parent.id
						AND (parent_kind, parent_id, kind, id) > (parent.kind, parent.id, CASE n WHEN 1 THEN $3 ELSE '' END, $4)
					ORDER BY kind, id FOR UPDATE) AS locked
				LIMIT $5`, kinds, ids, string(last.Kind), last.ID, childrenPage)
			if (err == nil && len(page) == 0) || !yield(page, err) || len(page) < childrenPage {
				return
			}
			final := page[childrenPage-1]
			parents, last = parents[slices.Index(parents, final.Parent):], final.Target
		}
	}
}

// Update stores the states, parent, owner, tags and time of creation of locked rows.
func (tx *Tx) Update(ctx context.Context, rows []*model.Snapshot) error {
	if len(rows) == 0 {
		return nil
	}
	var states, ownStates, parentKinds, parentIDs, owners, tags, times pq.StringArray
	for _, row := range rows {
		states, ownStates = append(states, string(row.State)), append(ownStates, string(row.OwnState))
		parentKinds, parentIDs = append(parentKinds, string(row.Parent.Kind)), append(parentIDs, row.Parent.ID)
		owners, tags = append(owners, row.Owner), append(tags, strings.Join(row.Tags, "\t"))
		times = append(times, storedTime(row.CreatedAt))
	}
	return tx.exec(ctx, `
		WITH new(key, state, own_state, parent_kind, parent_id, owner, tags, created_at) AS (
			SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::timestamptz[])
		), redated AS (
			SELECT key FROM new
			WHERE created_at <> (SELECT created_at FROM likelock.stored_targets WHERE key = new.key AND shard = likelock.shard(new.key))
		), queued AS (`+queueForOrders("redated")+`)
		UPDATE likelock.stored_targets AS target
		SET state = new.state, own_state = new.own_state, parent_kind = nullif(new.parent_kind, ''),
			parent_id = nullif(new.parent_id, ''), owner = nullif(new.owner, ''), tags = string_to_array(new.tags, E'\t'),
			created_at = new.created_at
		FROM new WHERE target.key = new.key AND target.shard = likelock.shard(new.key)`,
		keysOf(rows), states, ownStates, parentKinds, parentIDs, owners, tags, times)
}

// SetVersion gives version to locked rows.
func (tx *Tx) SetVersion(ctx context.Context, rows []*model.Snapshot, version int64) error {
	return tx.exec(ctx, `UPDATE likelock.stored_targets SET version = $2 WHERE key = ANY ($1)`, keysOf(rows), version)
}
