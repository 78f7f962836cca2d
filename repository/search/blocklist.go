package search

import (
	"context"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// MaxBlocklist is the most keywords that can be blocked.
const MaxBlocklist = 50_000

// Block puts a keyword on the blocklist, and says whether there was room.
func (p *Postgres) Block(ctx context.Context, keyword string) (bool, error) {
	// The update makes a keyword that is there already count as a changed row.
	changed, err := p.edit(ctx, `
		INSERT INTO likelock.search_blocklist
		SELECT $1::text WHERE (SELECT count(*) FROM likelock.search_blocklist WHERE keyword <> $1) < $2
		ON CONFLICT (keyword) DO UPDATE SET keyword = excluded.keyword`, keyword, MaxBlocklist)
	return changed > 0, err
}

const unblockStatement = `DELETE FROM likelock.search_blocklist WHERE keyword = ANY ($1)`

// Unblock takes keywords off the blocklist.
func (p *Postgres) Unblock(ctx context.Context, keywords []string) error {
	_, err := p.edit(ctx, unblockStatement, keywords)
	return err
}

// Blocklist lists the blocked keywords in byte order.
func (p *Postgres) Blocklist(ctx context.Context, after model.Position, limit int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Lists, `
		SELECT keyword FROM likelock.search_blocklist WHERE keyword > $1 ORDER BY keyword LIMIT $2`, after.ID, limit)
}

// WholeBlocklist gives every blocked keyword in byte order. It does not queue behind
// callers' lists. During an upgrade, each may be there in two spellings.
func (p *Postgres) WholeBlocklist(ctx context.Context) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `SELECT keyword FROM likelock.search_blocklist ORDER BY keyword LIMIT $1`, 2*MaxBlocklist)
}
