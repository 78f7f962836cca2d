package likes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/score"
	"github.com/likelock/likelock/service/model"
)

// Tally is a target's stored counts beside the numbers of its reactions.
type Tally struct {
	model.Tally
	// Counts has the stored counts of the other reactions as JSON, and Given the numbers of those reactions.
	Counts map[string]json.RawMessage `db:"-"`
	Given  map[string]int64           `db:"-"`
	// Defined is the reactions that the kind has.
	Defined pq.StringArray `db:"defined"`
	// Doubled counts the members who have several reactions of one group. FirstDoubled is one of them.
	Doubled      int64  `db:"doubled"`
	FirstDoubled string `db:"first_doubled"`
}

// StoredKinds lists the kinds that are defined, and any others that reactions name.
func (s *Store) StoredKinds(ctx context.Context) (kinds []model.Kind, err error) {
	err = s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		kinds = nil
		return tx.conn.SelectContext(ctx, &kinds, `
			WITH RECURSIVE walk(kind) AS (
				SELECT min(kind) FROM likelock.other_reactions WHERE reaction <> ''
				UNION ALL
				SELECT (SELECT min(kind) FROM likelock.other_reactions WHERE kind > walk.kind AND reaction <> '')
				FROM walk WHERE kind IS NOT NULL)
			SELECT kind FROM walk WHERE kind IS NOT NULL UNION SELECT name FROM likelock.kinds ORDER BY 1`)
	})
	return kinds, err
}

const (
	// othersOfKind and groupedOfKind select a kind's other reactions, or those that
	// are in a group. A condition on target_id may follow.
	othersOfKind  = `likelock.other_reactions WHERE kind = {'kind'} AND reaction <> ''`
	groupedOfKind = `likelock.other_reactions JOIN likelock.kind_reactions USING (kind)
		WHERE kind = {'kind'} AND reaction <> '' AND name = reaction AND group_name <> ''`
	// countOthers and countLikes count the reactions of the row that is called target.
	countOthers = `(SELECT coalesce(jsonb_object_agg(reaction, n), '{}') FROM (
		SELECT reaction, count(*) AS n FROM ` + othersOfKind + ` AND target_id = target.id GROUP BY reaction) AS tally)`
	countLikes = `(SELECT count(*) FROM likelock.{kind}_likes WHERE {kind}_id = target.id)`
)

// Tallies counts the reactions of the next targets by id. It locks nothing. One
// statement sees a count and its reactions at one moment, whatever is being written.
func (s *Store) Tallies(ctx context.Context, kind model.Kind, after string, limit int) ([]Tally, error) {
	nextLiked, likes := "NULL", "0"
	if kind.BuiltIn() {
		nextLiked, likes = `(SELECT min({kind}_id) FROM likelock.{kind}_likes WHERE {kind}_id > walk.id)`, countLikes
	}
	var rows []struct {
		Tally
		CountsJSON []byte `db:"counts"`
		GivenJSON  []byte `db:"given"`
	}
	err := s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		if _, err := tx.conn.ExecContext(ctx, pg.ByIndex); err != nil {
			return err
		}
		// The walk steps to the next id in any of the tables, so it also meets reactions whose target is gone.
		rows = nil
		return tx.conn.SelectContext(ctx, &rows, forKind(kind, `
			WITH RECURSIVE walk(id, n) AS (
				SELECT $1::text COLLATE "C", 0
				UNION ALL
				SELECT least(
					(SELECT min(id) FROM likelock.{targets} WHERE {of_kind} AND id > walk.id),
					(SELECT min(target_id) FROM `+othersOfKind+` AND target_id > walk.id), `+nextLiked+`), n + 1
				FROM walk WHERE id IS NOT NULL AND n < $2)
			SELECT target.id, coalesce(stored.like_count, 0) AS like_count, stored.like_count IS NULL AS missing, `+likes+` AS likes,
				coalesce(stored.counts, '{}') AS counts, `+countOthers+` AS given, doubles.*,
				ARRAY(SELECT name FROM likelock.kind_reactions WHERE kind = {'kind'}) AS defined
			FROM walk AS target LEFT JOIN LATERAL (
				SELECT {likes} AS like_count, counts FROM likelock.{targets} WHERE {of_kind} AND id = target.id LIMIT 1) AS stored ON true,
			LATERAL (
				SELECT count(DISTINCT member_id) AS doubled, coalesce(min(member_id), '') AS first_doubled FROM (
					SELECT member_id FROM `+groupedOfKind+` AND target_id = target.id
					GROUP BY member_id, group_name HAVING count(*) > 1) AS members) AS doubles
			WHERE n > 0 AND target.id IS NOT NULL ORDER BY n`), after, limit)
	})
	if err != nil {
		return nil, err
	}
	tallies := make([]Tally, len(rows))
	for i, row := range rows {
		if err := errors.Join(json.Unmarshal(row.CountsJSON, &row.Counts), json.Unmarshal(row.GivenJSON, &row.Given)); err != nil {
			return nil, fmt.Errorf("the counts of %s %q are not a JSON object: %w", kind, row.ID, err)
		}
		row.Kind = kind
		tallies[i] = row.Tally
	}
	return tallies, nil
}

// Recount leaves each member of locked targets only their latest reaction of a
// group, and then sets the counts to the numbers of the reactions.
func (tx *Tx) Recount(ctx context.Context, kind model.Kind, ids []string) error {
	if _, err := tx.conn.ExecContext(ctx, pg.ByIndex); err != nil {
		return err
	}
	// The counts are made right first, because the change feed gives them with each removal.
	if err := tx.setCounts(ctx, kind, ids); err != nil {
		return err
	}
	var removed int64
	err := tx.conn.GetContext(ctx, &removed, forKind(kind, `
		WITH changed AS (
			DELETE FROM likelock.other_reactions WHERE kind = {'kind'} AND (member_id, target_id, reaction) IN (
				SELECT member_id, target_id, unnest((array_agg(reaction ORDER BY reacted_at DESC, reaction))[2:])
				FROM `+groupedOfKind+` AND target_id = ANY ($1)
				GROUP BY member_id, target_id, group_name HAVING count(*) > 1)
			RETURNING target_id AS id, reaction AS name, member_id AS member, -1 AS delta, reacted_at AS at
		)`+record(model.ByDelete)), ids)
	if err == nil && removed > 0 {
		err = tx.setCounts(ctx, kind, ids)
	}
	if err == nil {
		// Whatever made the counts wrong has bypassed the scores too.
		_, err = tx.conn.ExecContext(ctx, score.RestartRebuild)
	}
	return err
}

func (tx *Tx) setCounts(ctx context.Context, kind model.Kind, ids []string) error {
	set := `counts = ` + countOthers
	if kind.BuiltIn() {
		set += `, like_count = ` + countLikes
	}
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `UPDATE likelock.{targets} AS target SET `+set+` WHERE {of_kind} AND id = ANY ($1)`), ids)
	return err
}
