package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

const (
	// actualCounts counts the reactions of the row that is called own.
	actualCounts = `(SELECT coalesce(jsonb_object_agg(reaction, n), '{}') FROM (
		SELECT reaction, count(*) AS n FROM likelock.stored_reactions
		WHERE target = own.key AND shard = own.shard AND reaction <> '' GROUP BY reaction) AS tally)`
	// doubledGroups has a row for each member and group with several reactions to own. superseded is all but the latest.
	doubledGroups = `(
		SELECT member_id, (array_agg(reaction ORDER BY reacted_at DESC, reaction))[2:] AS superseded
		FROM likelock.kind_reactions AS defined, LATERAL (
			SELECT * FROM likelock.stored_reactions
			WHERE target = own.key AND shard = own.shard AND reaction = defined.name AND reaction <> '' OFFSET 0) AS given
		WHERE defined.kind = own.kind AND group_name <> '' GROUP BY member_id, group_name HAVING count(*) > 1) AS doubled`
)

// Tallies counts the reactions of up to limit targets, by kind and id, starting with from or the next. It locks
// nothing. One statement sees a count and its reactions at one moment, whatever is being written.
func (s *Targets) Tallies(ctx context.Context, from model.Target, limit int) ([]model.Tally, error) {
	var rows []struct {
		model.Target
		Counts, Actual []byte
		Doubled        int64
		FirstDoubled   string `db:"first_doubled"`
	}
	err := s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		rows = nil
		return tx.conn.SelectContext(ctx, &rows, `
			SELECT kind, id, (SELECT coalesce(jsonb_object_agg(key, value::text), '{}') FROM jsonb_each(counts)) AS counts,
				`+actualCounts+` AS actual, members.*
			FROM (SELECT * FROM likelock.stored_targets WHERE (kind, id) >= ($1, $2) ORDER BY kind, id LIMIT $3) AS own, LATERAL (
				SELECT count(DISTINCT member_id) AS doubled, coalesce(min(member_id), '') AS first_doubled FROM `+doubledGroups+`) AS members
			ORDER BY kind, id`, string(from.Kind), from.ID, limit)
	})
	tallies := make([]model.Tally, len(rows))
	for i, row := range rows {
		tallies[i] = model.Tally{Target: row.Target, Doubled: row.Doubled, FirstDoubled: row.FirstDoubled}
		err = errors.Join(err, json.Unmarshal(row.Counts, &tallies[i].Counts), json.Unmarshal(row.Actual, &tallies[i].Actual))
	}
	return tallies, err
}

// Recount locks targets, sets their counts to the numbers of their reactions, and has their rankings worked
// out afresh. It returns those that it has locked. Unlike Lock it does not read the counts, which may be damaged.
func (tx *Tx) Recount(ctx context.Context, targets []model.Target, mode LockMode) (locked []model.Target, err error) {
	var keys pq.Int64Array
	kinds, ids := columns(targets)
	err = tx.conn.GetContext(ctx, &keys, `
		SELECT ARRAY(SELECT key FROM unnest($1::text[], $2::text[]) AS asked(kind, id), LATERAL (
			SELECT key FROM likelock.stored_targets WHERE kind = asked.kind AND id = asked.id `+string(mode)+`) AS locked)`, kinds, ids)
	if err != nil {
		return nil, err
	}
	// This is a second statement so that it sees what the rows' last holders have written.
	err = tx.conn.SelectContext(ctx, &locked, `
		WITH unranked AS (INSERT INTO likelock.ranking_queue (size, targets) VALUES (cardinality($1::bigint[]), $1))
		UPDATE likelock.stored_targets AS own SET counts = `+actualCounts+` WHERE key = ANY ($1) RETURNING kind, id`, keys)
	return locked, err
}

// Superseded lists the reactions to locked rows whose member has a later one of the same group.
// Each member's are together.
func (tx *Tx) Superseded(ctx context.Context, rows []*model.Snapshot) (given []model.Given, err error) {
	err = tx.conn.SelectContext(ctx, &given, `
		SELECT kind, id, member_id, unnest(superseded) AS reaction FROM likelock.stored_targets AS own, LATERAL `+doubledGroups+`
		WHERE key = ANY ($1) ORDER BY key, member_id`, keysOf(rows))
	return given, err
}

// Orphans is reactions whose target neither exists nor is recorded as deleted.
type Orphans struct {
	Key   int64
	Kind  model.Kind
	Count int64
}

// NextOrphans looks at up to limit of the keys above after that reactions have. last is the last of those, or 0 at the end.
func (s *Targets) NextOrphans(ctx context.Context, after int64, limit int) (orphans []Orphans, last int64, err error) {
	var rows []Orphans
	err = s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		rows = nil
		return tx.conn.SelectContext(ctx, &rows, `
			WITH RECURSIVE walk(key, n) AS (
				SELECT $1::bigint, 0
				UNION ALL
				SELECT (SELECT min(target) FROM likelock.stored_reactions WHERE target > walk.key), n + 1 FROM walk
				WHERE key IS NOT NULL AND n < $2)
			SELECT key, orphans.* FROM walk, LATERAL (
				SELECT coalesce(min(kind), '') AS kind, count(*) FROM likelock.stored_reactions
				WHERE target = walk.key
					AND (SELECT true FROM likelock.stored_targets WHERE key = walk.key) IS NULL
					AND (SELECT true FROM likelock.deleted_targets WHERE key = walk.key AND swept_to IS NOT NULL) IS NULL) AS orphans
			WHERE n > 0 AND key IS NOT NULL ORDER BY n`, after, limit)
	})
	if len(rows) == limit {
		last = rows[limit-1].Key
	}
	return slices.DeleteFunc(rows, func(o Orphans) bool { return o.Count == 0 }), last, err
}

// RemoveOrphans deletes them, and has the rankings forget their target.
func (s *Targets) RemoveOrphans(ctx context.Context, orphans Orphans) error {
	return s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		return tx.exec(ctx, `
			WITH unranked AS (INSERT INTO likelock.ranking_queue (size, targets) VALUES (1, ARRAY[$1::bigint]))
			DELETE FROM likelock.stored_reactions WHERE target = $1`, orphans.Key)
	})
}
