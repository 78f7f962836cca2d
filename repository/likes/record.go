package likes

import "github.com/likelock/likelock/service/model"

// record is a query that records the rows of a CTE named changed for the change feed
// and the scores, and gives their number. Every statement that adds or removes
// reactions must end with it, unless it calls the function that applies a batch.
//
// changed has the columns id, name, member, delta (1 or -1) and at (the reaction's own
// time), and some thousands of rows at most. The targets must be locked, and their
// counts not yet moved by an earlier statement. The result still needs forKind.
func record(cause model.Cause) string {
	// The aggregates all read the rows in one order, which is that of the window.
	return `
		SELECT count(*) FROM (
			SELECT id, name, member, delta, at, sum(delta) OVER (PARTITION BY id, name ORDER BY delta, at, member ROWS UNBOUNDED PRECEDING) + (
				SELECT CASE WHEN {'kind'} IN ('board', 'comment') AND name = 'like' THEN {likes} ELSE coalesce((counts ->> name)::bigint, 0) END
				FROM likelock.{targets} AS target WHERE {of_kind} AND target.id = changed.id) AS count
			FROM changed) AS counted
		HAVING CASE WHEN count(*) = 0 THEN true ELSE likelock.record_changes({'kind'}, '` + string(cause) + `',
			array_agg(id), array_agg(member), array_agg(name), array_agg(delta), array_agg(at), array_agg(count)) IS NOT NULL END`
}

// recordMoves is record for an upsert named moved that gave reactions an earlier time. It
// returns id, name, member, at, and the time before as was. Each is recorded as
// removed and added again.
func recordMoves() string {
	return `, changed AS (
		SELECT id, name, member, -1 AS delta, was AS at FROM moved UNION ALL SELECT id, name, member, 1, at FROM moved)` + record(model.ByImport)
}
