package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// SaveSearchers counts the searchers that read gives towards floor, each once however often it
// is saved. A keyword that has reached the floor keeps its count, and loses its digests.
//
// read runs under the lock that EraseSearcher and Forget take. Otherwise it could read
// a searcher before an erasure took that out of Redis, and save it after the erasure.
func (p *Searches) SaveSearchers(ctx context.Context, floor int, read func(context.Context) ([]model.Searcher, error)) error {
	return p.exclusively(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		searchers, err := read(ctx)
		if err != nil || len(searchers) == 0 {
			return err
		}
		digests, keywords := make([]string, len(searchers)), make([]string, len(searchers))
		for i, searcher := range searchers {
			digests[i], keywords[i] = searcher.Split()
		}
		if _, err := conn.ExecContext(ctx, `
			INSERT INTO likelock.search_member_digests
			SELECT * FROM unnest($1::text[], $2::text[]) AS searcher(keyword, digest)
			WHERE coalesce((SELECT members FROM likelock.search_member_counts WHERE keyword = searcher.keyword), 0) < $3
			ON CONFLICT DO NOTHING`, keywords, digests, floor); err != nil {
			return err
		}
		// A count is never added to. Once its digests are gone, the same members could raise it again.
		if _, err := conn.ExecContext(ctx, `
			INSERT INTO likelock.search_member_counts AS kept
			SELECT keyword, least(count(*), $2) FROM likelock.search_member_digests WHERE keyword = ANY ($1) GROUP BY keyword HAVING count(*) > 1
			ON CONFLICT (keyword) DO UPDATE SET members = excluded.members WHERE kept.members < excluded.members`, keywords, floor); err != nil {
			return err
		}
		_, err = conn.ExecContext(ctx, `
			DELETE FROM likelock.search_member_digests WHERE keyword = ANY (ARRAY(
				SELECT keyword FROM likelock.search_member_counts WHERE keyword = ANY ($1) AND members >= $2))`, keywords, floor)
		return err
	})
}

// EraseSearcher removes a digest, and lowers the counts that it had raised.
func (p *Searches) EraseSearcher(ctx context.Context, digest string) error {
	_, err := p.edit(ctx, `
		WITH erased AS (DELETE FROM likelock.search_member_digests WHERE digest = $1 RETURNING keyword)
		UPDATE likelock.search_member_counts SET members = members - 1 WHERE keyword IN (SELECT keyword FROM erased)`, digest)
	return err
}

// AtFloor lists those of keywords that at least floor members have searched for.
func (p *Searches) AtFloor(ctx context.Context, keywords []string, floor int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `
		SELECT keyword FROM likelock.search_member_counts WHERE keyword = ANY ($1) AND members >= $2 ORDER BY keyword`, keywords, floor)
}
