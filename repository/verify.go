package repository

import "context"

// Tally is a target's like count beside the number of its likes.
type Tally struct {
	Kind  Kind   `db:"-"`
	ID    string `db:"id"`
	Count int64  `db:"like_count"`
	Likes int64  `db:"likes"`
	// Missing says that there are likes of a target that does not exist.
	Missing bool `db:"missing"`
}

// Wrong says whether the count differs from the likes.
func (t Tally) Wrong() bool { return t.Count != t.Likes }

// byIndex keeps the planner from reading a whole table for each target, as it
// would where one post has most of the likes.
const byIndex = `SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off`

// Tallies counts the likes of the next targets by id. It locks nothing. One
// statement sees a count and its likes at one moment, whatever is being written.
func (p *Postgres) Tallies(ctx context.Context, kind Kind, after string, limit int) ([]Tally, error) {
	var tallies []Tally
	err := p.Job(ctx, func(ctx context.Context, tx *Tx) error {
		if _, err := tx.conn.ExecContext(ctx, byIndex); err != nil {
			return err
		}
		// The walk steps to the next id in either table, so it also meets likes whose target is gone.
		tallies = nil
		return tx.conn.SelectContext(ctx, &tallies, kind.sql(`
			WITH RECURSIVE walk(id, n) AS (
				SELECT $1::text COLLATE "C", 0
				UNION ALL
				SELECT least(
					(SELECT min(id) FROM likelock.{kind}s WHERE id > walk.id),
					(SELECT min({kind}_id) FROM likelock.{kind}_likes WHERE {kind}_id > walk.id)), n + 1
				FROM walk WHERE id IS NOT NULL AND n < $2)
			SELECT walk.id, coalesce(target.like_count, 0) AS like_count, target.like_count IS NULL AS missing,
				(SELECT count(*) FROM likelock.{kind}_likes WHERE {kind}_id = walk.id) AS likes
			FROM walk LEFT JOIN LATERAL (
				SELECT like_count FROM likelock.{kind}s WHERE id = walk.id LIMIT 1) AS target ON true
			WHERE n > 0 AND walk.id IS NOT NULL ORDER BY n`), after, limit)
	})
	for i := range tallies {
		tallies[i].Kind = kind
	}
	return tallies, err
}

// Recount sets the counts of locked targets to the number of their likes.
func (tx *Tx) Recount(ctx context.Context, kind Kind, ids []string) error {
	if _, err := tx.conn.ExecContext(ctx, byIndex); err != nil {
		return err
	}
	_, err := tx.conn.ExecContext(ctx, kind.sql(`
		UPDATE likelock.{kind}s AS target
		SET like_count = (SELECT count(*) FROM likelock.{kind}_likes WHERE {kind}_id = target.id)
		WHERE id = ANY ($1)`), ids)
	return err
}

// reply  for an open copy, its like count and the number of its members
var cacheTally = targetScript("flags=no-writes", `
	local h = redis.call('HMGET', state, 'stamp', 'likes')
	if h[1] ~= stamp then return 'ok' end
	return 'ok\n' .. (h[2] or 0) .. '\n' .. redis.call('SCARD', members)`)

// Miscounted picks from ids the open copies whose count differs from their members.
func (c *Cache) Miscounted(ctx context.Context, kind Kind, ids []string) ([]Tally, error) {
	items := itemsFor(ids)
	c.each(ctx, cacheTally, kind, "", items)
	var wrong []Tally
	for i := range items {
		it := &items[i]
		if tally := (Tally{Kind: kind, ID: it.id, Count: it.number(), Likes: it.number()}); tally.Wrong() {
			wrong = append(wrong, tally)
		}
	}
	return wrong, firstError(items)
}
