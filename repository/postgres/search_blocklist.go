package postgres

import (
	"context"
	"fmt"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// MaxBlocklist is the most keywords that can be blocked.
const MaxBlocklist = 50_000

// Block puts a keyword on the blocklist, and says whether there was room.
func (p *Searches) Block(ctx context.Context, keyword string) (bool, error) {
	return p.addWithin(ctx, "likelock.search_blocklist", "keyword", keyword, MaxBlocklist)
}

// addWithin adds text to a table of one column, unless that would take it over limit rows. It says whether there was room.
func (p *Searches) addWithin(ctx context.Context, table, column, text string, limit int) (bool, error) {
	// The update makes a text that is there already count as a changed row.
	changed, err := p.edit(ctx, fmt.Sprintf(`
		INSERT INTO %[1]s
		SELECT $1::text WHERE (SELECT count(*) FROM %[1]s WHERE %[2]s <> $1) < $2
		ON CONFLICT (%[2]s) DO UPDATE SET %[2]s = excluded.%[2]s`, table, column), text, limit)
	return changed > 0, err
}

// Unblock takes a keyword off the blocklist.
func (p *Searches) Unblock(ctx context.Context, keyword string) error {
	_, err := p.edit(ctx, `DELETE FROM likelock.search_blocklist WHERE keyword = $1`, keyword)
	return err
}

// Blocklist lists the blocked keywords in byte order.
func (p *Searches) Blocklist(ctx context.Context, after model.Position, limit int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Lists, `
		SELECT keyword FROM likelock.search_blocklist WHERE keyword > $1 ORDER BY keyword LIMIT $2`, after.ID, limit)
}

// WholeBlocklist gives every blocked keyword in byte order. It does not queue behind callers' lists.
func (p *Searches) WholeBlocklist(ctx context.Context) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `SELECT keyword FROM likelock.search_blocklist ORDER BY keyword LIMIT $1`, MaxBlocklist)
}
