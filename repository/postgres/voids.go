package postgres

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Voids is the tables of voids and of the reactions that they hold.
//
// A transaction that moves reactions into or out of a void pins the void's row. So once a void has changed its state
// or its member, or is deleted, no step that went by the earlier row can commit.
type Voids struct {
	db *pg.DB
}

// NewVoids returns the voids in db.
func NewVoids(db *pg.DB) *Voids { return &Voids{db: db} }

const selectVoids = `
	SELECT key, id, member_id, coalesce(owner, '') AS owner, since, reason, state, created_at,
		(SELECT count(*) FROM likelock.voided_reactions WHERE void = key) AS reactions
	FROM likelock.voids `

// Add creates a void unless its id is taken, and says whether it did.
func (s *Voids) Add(ctx context.Context, r model.VoidRequest, createdAt time.Time) (created bool, err error) {
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		added, err := pg.Exec(ctx, conn, `
			INSERT INTO likelock.voids (id, member_id, owner, since, reason, created_at) VALUES ($1, $2, nullif($3, ''), $4, $5, $6)
			ON CONFLICT DO NOTHING`, r.ID, r.Member, r.Owner, r.Since, r.Reason, createdAt)
		created = added > 0
		return err
	})
	return created, err
}

// Get gives a void, or nil.
func (s *Voids) Get(ctx context.Context, id string) (*model.Void, error) {
	return firstVoid(pg.SelectByIndex[*model.Void](ctx, s.db.Reads, selectVoids+`WHERE id = $1`, id))
}

// Unfinished gives one of a member's voids that is still taking or restoring, or nil.
func (s *Voids) Unfinished(ctx context.Context, member string) (*model.Void, error) {
	return firstVoid(pg.SelectByIndex[*model.Void](ctx, s.db.Reads, selectVoids+`WHERE member_id = $1 AND state <> 'held' LIMIT 1`, member))
}

func firstVoid(voids []*model.Void, err error) (*model.Void, error) {
	if len(voids) == 0 {
		return nil, err
	}
	return voids[0], err
}

// List gives voids, newest first, and only one member's unless that is empty.
func (s *Voids) List(ctx context.Context, member string, after model.Position, limit int) ([]model.Void, error) {
	return pg.SelectByIndex[model.Void](ctx, s.db.Lists, selectVoids+`
		WHERE ($1 = '' OR member_id = $1) AND (created_at, id) < ($2::timestamptz, $3)
		ORDER BY created_at DESC, id DESC LIMIT $4`, member, timeOf(after.At, after.ID), after.ID, limit)
}

// Advance moves a void on to a later state. One that is restoring stays so.
func (s *Voids) Advance(ctx context.Context, void *model.Void, state model.VoidState) error {
	return s.exec(ctx, `UPDATE likelock.voids SET state = $2 WHERE key = $1 AND state <> 'restoring'`, void.Key, string(state))
}

// SomeTargets lists the targets of up to limit reactions that a void holds. It drops the reactions of those that have
// been deleted, which have no id in the list.
func (s *Voids) SomeTargets(ctx context.Context, void *model.Void, limit int) (targets []model.Target, err error) {
	err = s.db.Jobs.TransactByIndex(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		targets = nil
		return conn.SelectContext(ctx, &targets, `
			WITH picked AS MATERIALIZED (
				SELECT target, own.* FROM (SELECT target FROM likelock.voided_reactions WHERE void = $1 ORDER BY target LIMIT $2) AS held
				LEFT JOIN LATERAL (
					SELECT kind, id FROM likelock.stored_targets WHERE key = target AND shard = likelock.shard(target) LIMIT 1) AS own ON true
			), dropped AS (
				DELETE FROM likelock.voided_reactions WHERE void = $1 AND target = ANY (ARRAY(SELECT target FROM picked WHERE id IS NULL))
			)
			SELECT coalesce(kind, '') AS kind, coalesce(id, '') AS id FROM picked`, void.Key, limit)
	})
	return targets, err
}

// DeleteRestored deletes a void that is restoring, and that holds no reaction any more.
func (s *Voids) DeleteRestored(ctx context.Context, void *model.Void) error {
	return s.exec(ctx, `DELETE FROM likelock.voids WHERE key = $1`, void.Key)
}

// EraseSome deletes up to limit of the reactions that a member's voids hold, and the voids that then hold none. It says
// whether the member had a void.
func (s *Voids) EraseSome(ctx context.Context, member string, limit int) (found bool, err error) {
	var keys pq.Int64Array
	err = s.db.Jobs.TransactByIndex(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		err := conn.GetContext(ctx, &keys, `SELECT ARRAY(SELECT key FROM likelock.voids WHERE member_id = $1 FOR UPDATE)`, member)
		if err != nil || len(keys) == 0 {
			return err
		}
		// This is a second statement so that it sees what the steps which the first one waited for have set aside.
		_, err = conn.ExecContext(ctx, `
			DELETE FROM likelock.voided_reactions WHERE (target, void) IN (
				SELECT target, void FROM likelock.voided_reactions WHERE void = ANY ($1) LIMIT $2)`, keys, limit)
		if err != nil {
			return err
		}
		// The second one misses a reaction that a merge of targets moves meanwhile, which would be left without its void.
		_, err = conn.ExecContext(ctx, `
			DELETE FROM likelock.voids
			WHERE key = ANY ($1) AND (SELECT true FROM likelock.voided_reactions WHERE void = key LIMIT 1) IS NULL`, keys)
		return err
	})
	return err == nil && len(keys) > 0, err
}

// Reassign gives a member's voids to another, unless that is empty. Voids that name them as the owner then name the
// other, or none. Any of all those that is still taking stops, since it would now pick other reactions.
func (s *Voids) Reassign(ctx context.Context, member, to string) (found bool, err error) {
	var changed int64
	err = s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) (err error) {
		changed, err = pg.Exec(ctx, conn, `
			UPDATE likelock.voids
			SET member_id = CASE WHEN member_id = $1 AND $2 <> '' THEN $2 ELSE member_id END,
				owner = CASE owner WHEN $1 THEN nullif($2, '') ELSE owner END,
				state = CASE state WHEN 'taking' THEN 'held' ELSE state END
			WHERE owner = $1 OR (member_id = $1 AND $2 <> '')`, member, to)
		return err
	})
	return err == nil && changed > 0, err
}

func (s *Voids) exec(ctx context.Context, statement string, args ...any) error {
	return s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, statement, args...)
		return err
	})
}

// ErrVoidChanged means that another call has finished, undone, moved or erased a void.
var ErrVoidChanged = errors.New("the void has changed")

// SetAside puts reactions, which the transaction has removed, into a void that is taking.
func (tx *Tx) SetAside(ctx context.Context, void *model.Void, given []model.Given) error {
	if _, err := tx.pinVoid(ctx, void, model.VoidTaking); err != nil {
		return err
	}
	var (
		keys         pq.Int64Array
		names, times pq.StringArray
		untimed      pq.BoolArray
	)
	for _, g := range given {
		keys, names, times, untimed = append(keys, g.Key), append(names, g.Reaction), append(times, storedTime(g.At)), append(untimed, g.Untimed)
	}
	// The void has the reaction already if an import has brought it back meanwhile.
	return tx.exec(ctx, `
		INSERT INTO likelock.voided_reactions (void, target, shard, reaction, reacted_at, timed)
		SELECT $1, key, likelock.shard(key), name, at, NOT untimed
		FROM unnest($2::bigint[], $3::text[], $4::timestamptz[], $5::boolean[]) AS given(key, name, at, untimed)
		ON CONFLICT DO NOTHING`, void.Key, keys, names, times, untimed)
}

// TakeOut removes what a void that is restoring holds of locked rows, and returns it, oldest first.
func (tx *Tx) TakeOut(ctx context.Context, void *model.Void, rows []*model.Snapshot) (given []model.Given, err error) {
	member, err := tx.pinVoid(ctx, void, model.VoidRestoring)
	if err != nil {
		return nil, err
	}
	err = tx.conn.SelectContext(ctx, &given, `
		WITH taken AS (DELETE FROM likelock.voided_reactions WHERE void = $1 AND target = ANY ($2) RETURNING *)
		SELECT target AS key, reaction, $3::text AS member_id, reacted_at, NOT timed AS untimed FROM taken ORDER BY reacted_at`,
		void.Key, keysOf(rows), member)
	for i := range given {
		given[i].Target = rows[slices.IndexFunc(rows, func(row *model.Snapshot) bool { return row.Key == given[i].Key })].Target
	}
	return given, err
}

// pinVoid keeps a void as it is until the commit, and gives its member. It fails unless the void is in state.
func (tx *Tx) pinVoid(ctx context.Context, void *model.Void, state model.VoidState) (member string, err error) {
	err = tx.conn.GetContext(ctx, &member, `SELECT member_id FROM likelock.voids WHERE key = $1 AND state = $2 FOR SHARE`, void.Key, string(state))
	if errors.Is(err, sql.ErrNoRows) {
		return "", ErrVoidChanged
	}
	return member, err
}
