package postgres

import (
	"context"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// Searches is each keyword's total, its recent counts in time buckets, how many members searched for it, and what is blocked.
type Searches struct {
	db *pg.DB
}

// NewSearches returns the searches in db.
func NewSearches(db *pg.DB) *Searches { return &Searches{db: db} }

// NewRevision makes every server rebuild the rankings and the blocklist in Redis.
func (p *Searches) NewRevision(ctx context.Context) error {
	_, err := p.edit(ctx, `UPDATE likelock.search_revision SET revision = DEFAULT`)
	return err
}
