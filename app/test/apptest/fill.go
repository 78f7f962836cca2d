package apptest

import (
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"
)

// Fill stores targets and reactions by SQL, which is much faster than the API. Each row of query names a target,
// which is created unless it exists. A row with a member_id is also a reaction, and raises that target's count.
//
//	Fill(db, `SELECT '15' AS id, n AS member_id FROM generate_series(1, 5000) n`)
//
// Only the column id is needed. The others are those of defaults below. The rankings and the change
// feed learn nothing of the rows, and neither does a copy of the target in Redis.
func Fill(db *sqlx.DB, query string) {
	// A column that query lacks resolves to that of defaults.
	db.MustExec(`
		WITH filled AS MATERIALIZED (
			SELECT whole.* FROM (
				SELECT 'board' AS kind, 0 AS view_count, '{}' AS tags, NULL AS parent_kind, NULL AS parent_id,
					NULL AS member_id, 'like' AS reaction, now() AS reacted_at
			) AS defaults, LATERAL (
				SELECT kind::text, id::text, view_count::bigint, tags::text[], parent_kind::text, parent_id::text,
					member_id::text, reaction::text, reacted_at::timestamptz
				FROM (` + query + `) AS given) AS whole
		), tallies AS (
			SELECT kind, id, view_count, tags, parent_kind, parent_id, reaction, count(member_id) AS n
			FROM filled GROUP BY 1, 2, 3, 4, 5, 6, 7
		), targets AS (
			INSERT INTO likelock.stored_targets AS stored (kind, id, view_count, tags, parent_kind, parent_id, key, shard, counts)
			SELECT kind, id, view_count, tags, parent_kind, parent_id, likelock.new_key(kind, id), likelock.shard(kind, id),
				coalesce(jsonb_object_agg(reaction, n) FILTER (WHERE n > 0), '{}')
			FROM tallies GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2
			ON CONFLICT (kind, id, shard) DO UPDATE SET counts = stored.counts || (
				SELECT coalesce(jsonb_object_agg(name, n::bigint + coalesce((stored.counts ->> name)::bigint, 0)), '{}')
				FROM jsonb_each_text(excluded.counts) AS added(name, n))
			RETURNING kind, id, key, shard
		)
		INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
		SELECT key, shard, kind, reaction, member_id, reacted_at FROM filled JOIN targets USING (kind, id)
		WHERE member_id IS NOT NULL`)
}

// RebuildRankings has the servers work out all rankings afresh, from the stored reactions and view counts.
func RebuildRankings(db *sqlx.DB) { db.MustExec(`UPDATE likelock.ranking_turn SET rebuilt_to = 0`) }

// AwaitRankings waits until the servers have no work left on the rankings, and cuts their pauses short.
func AwaitRankings(tb testing.TB, db *sqlx.DB, patience time.Duration) {
	tb.Helper()
	require.Eventually(tb, func() (done bool) {
		err := db.Get(&done, `
			WITH hurry AS (UPDATE likelock.ranking_turn SET due_at = now())
			SELECT rebuilt_to IS NULL AND NOT EXISTS (SELECT FROM likelock.ranking_queue)
				AND NOT EXISTS (SELECT FROM likelock.kinds WHERE reordered_to IS NOT NULL)
			FROM likelock.ranking_turn`)
		return err == nil && done
	}, patience, 20*time.Millisecond, "the rankings should catch up")
}
