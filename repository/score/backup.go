package score

// ViewBuckets is a subquery of when the targets were viewed: kind, id, starts_at and count. It
// includes the queue. A backup holds it, because nothing else says when a view was made.
const ViewBuckets = `(
	SELECT kind, id, starts_at, sum(count)::bigint AS count FROM (
		SELECT kind, id, starts_at, count FROM likelock.score_buckets
		WHERE name = 'views' AND (kind, id) NOT IN (SELECT kind, id FROM likelock.score_deletions)
		UNION ALL
		SELECT kind, id, date_trunc('minute', at), delta FROM likelock.queued_scores WHERE name = 'views' AND isfinite(at)) AS parts
	GROUP BY 1, 2, 3 HAVING sum(count) > 0) AS view_buckets`

// Clear is statements for a restore into a store that has no targets. They block every
// Turn until the commit, and drop the buckets and scores that deleted targets have left behind.
const Clear = `
	SELECT FROM likelock.score_turn FOR UPDATE;
	DELETE FROM likelock.score_queue; DELETE FROM likelock.score_deletions;
	DELETE FROM likelock.score_buckets; DELETE FROM likelock.scores`
