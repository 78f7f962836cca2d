package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Kinds is the tables of kinds and their reactions.
type Kinds struct {
	db *pg.DB
}

// NewKinds returns the kinds in db.
func NewKinds(db *pg.DB) *Kinds { return &Kinds{db: db} }

// Read gives every kind, or nil if their revision is still known.
func (s *Kinds) Read(ctx context.Context, known int64) (all *model.Kinds, err error) {
	err = s.db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		all, err = readKinds(ctx, conn, known)
		return err
	})
	return all, err
}

func readKinds(ctx context.Context, conn *sqlx.Conn, known int64) (*model.Kinds, error) {
	var rows []struct {
		Revision int64
		Kind     model.Kind
		Emoji    bool
		HotHours float64 `db:"hot_hours"`
		model.Reaction
	}
	query, args := pg.WithTimeLimit(conn, `
		SELECT revisions.kinds AS revision, k.name AS kind, emoji, hot_hours,
			coalesce(r.name, '') AS name, coalesce(group_name, '') AS "group", private IS TRUE AS private,
			coalesce(weight, 0) AS weight, self IS FALSE AS others_only, guests IS TRUE AS guests, retired IS TRUE AS retired
		FROM likelock.revisions, likelock.kinds AS k LEFT JOIN likelock.kind_reactions AS r ON r.kind = k.name
		WHERE revisions.kinds <> $1 ORDER BY k.name, r.name`, known)
	if err := conn.SelectContext(ctx, &rows, query, args...); err != nil || len(rows) == 0 {
		return nil, err
	}
	all := &model.Kinds{Revision: rows[0].Revision, Specs: map[model.Kind]*model.KindSpec{}}
	for _, row := range rows {
		if all.Specs[row.Kind] == nil {
			all.Specs[row.Kind] = &model.KindSpec{Kind: row.Kind, Emoji: row.Emoji, HotHours: row.HotHours, Revision: row.Revision}
		}
		if spec := all.Specs[row.Kind]; row.Name != "" {
			spec.Reactions = append(spec.Reactions, row.Reaction)
		}
	}
	return all, nil
}

// KindsTx is a transaction that changes the kinds. Only one runs at a time.
type KindsTx struct {
	// Before is every kind as the transaction began.
	Before *model.Kinds
	conn   *sqlx.Conn
}

// Change runs fn in such a transaction. It fails with ErrBusy if another is in its way.
func (s *Kinds) Change(ctx context.Context, fn func(context.Context, *KindsTx) error) error {
	return s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// This lock lets readers, and the checks of foreign keys, go on.
		if _, err := conn.ExecContext(ctx, `LOCK likelock.kinds IN SHARE UPDATE EXCLUSIVE MODE`); err != nil {
			return err
		}
		before, err := readKinds(ctx, conn, 0)
		if err != nil {
			return err
		}
		return fn(ctx, &KindsTx{Before: before, conn: conn})
	})
}

// change runs a statement, and gives the kinds a new revision.
func (tx *KindsTx) change(ctx context.Context, statement string, args ...any) error {
	if _, err := tx.conn.ExecContext(ctx, statement, args...); err != nil {
		return err
	}
	_, err := tx.conn.ExecContext(ctx, `UPDATE likelock.revisions SET kinds = DEFAULT`)
	return err
}

// Save creates a kind unless it exists, and stores its settings and reactions. With reorder, the places of all
// its targets are then worked out anew.
func (tx *KindsTx) Save(ctx context.Context, spec *model.KindSpec, reorder bool) error {
	var (
		names, groups                  pq.StringArray
		weights                        pq.Int64Array
		private, self, guests, retired pq.BoolArray
	)
	for _, r := range spec.Reactions {
		names, groups, weights = append(names, r.Name), append(groups, r.Group), append(weights, r.Weight)
		private, self = append(private, r.Private), append(self, !r.OthersOnly)
		guests, retired = append(guests, r.Guests), append(retired, r.Retired)
	}
	return tx.change(ctx, `
		WITH kind AS (
			INSERT INTO likelock.kinds AS stored (name, emoji, hot_hours) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE
			SET emoji = $2, hot_hours = $3, reordered_to = CASE WHEN $4 THEN '' ELSE stored.reordered_to END)
		INSERT INTO likelock.kind_reactions (kind, name, group_name, private, weight, self, guests, retired)
		SELECT $1, * FROM unnest($5::text[], $6::text[], $7::boolean[], $8::int[], $9::boolean[], $10::boolean[], $11::boolean[])
		`+updateReactionSettings,
		string(spec.Kind), spec.Emoji, spec.HotHours, reorder, names, groups, private, weights, self, guests, retired)
}

// updateReactionSettings ends an INSERT into kind_reactions.
const updateReactionSettings = `ON CONFLICT (kind, name) DO UPDATE
	SET weight = excluded.weight, self = excluded.self, guests = excluded.guests, retired = excluded.retired`

// DeleteKind deletes a kind, unless it has a target, and says whether it had one.
func (tx *KindsTx) DeleteKind(ctx context.Context, kind model.Kind) (used bool, err error) {
	// The row lock keeps a target of the kind from being created.
	return tx.deleteUnused(ctx,
		`SELECT FROM likelock.kinds WHERE name = $1 FOR UPDATE`,
		`SELECT FROM likelock.stored_targets WHERE kind = $1`,
		`DELETE FROM likelock.kinds WHERE name = $1`, string(kind))
}

// DeleteReaction deletes a reaction of a kind, unless a target or a void has one, and says whether one had.
func (tx *KindsTx) DeleteReaction(ctx context.Context, kind model.Kind, name string) (used bool, err error) {
	return tx.deleteUnused(ctx,
		`SELECT pg_advisory_xact_lock(likelock.reaction_lock($1, $2))`,
		`SELECT FROM likelock.stored_targets WHERE kind = $1 AND counts ->> $2::text <> '0'
		UNION ALL SELECT FROM likelock.voided_reactions JOIN likelock.stored_targets ON key = target WHERE kind = $1 AND reaction = $2`,
		`DELETE FROM likelock.kind_reactions WHERE kind = $1 AND name = $2`, string(kind), name)
}

// deleteUnused looks for uses twice. The first look takes no lock, so a mistaken
// call holds up no writer. The second, under lock, cannot miss one that is being added.
func (tx *KindsTx) deleteUnused(ctx context.Context, lock, uses, remove string, args ...any) (used bool, err error) {
	if err := tx.conn.GetContext(ctx, &used, `SELECT EXISTS (`+uses+`)`, args...); err != nil || used {
		return used, err
	}
	if _, err := tx.conn.ExecContext(ctx, lock, args...); err != nil {
		return false, err
	}
	if err := tx.conn.GetContext(ctx, &used, `SELECT EXISTS (`+uses+`)`, args...); err != nil || used {
		return used, err
	}
	return false, tx.change(ctx, remove, args...)
}

// Kinds gives every kind as the transaction sees it.
func (tx *Tx) Kinds(ctx context.Context) (*model.Kinds, error) { return readKinds(ctx, tx.conn, 0) }
