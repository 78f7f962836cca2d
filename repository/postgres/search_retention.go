package postgres

import (
	"context"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// RetentionStep is how many keywords one call of FindRare looks at.
const RetentionStep = 5000

// Rarity picks the keywords that have had fewer than Below searches in all, and none for Days days.
type Rarity struct {
	Below int64
	Days  int
}

// isRare is a condition on a row of searches, with a Rarity in $2 and $3.
const isRare = `count < $2 AND searched_on < (now() AT TIME ZONE 'UTC')::date - $3::int`

// FindRare looks at the next RetentionStep keywords after the given one, and lists those
// that are rare. last is where to go on, and is empty at the end of the table.
func (p *Searches) FindRare(ctx context.Context, rarity Rarity, after string) (rare []string, last string, err error) {
	rows, err := pg.Select[struct {
		Keyword string
		Rare    bool
	}](ctx, p.db.Jobs, `
		SELECT keyword, `+isRare+` AS rare FROM likelock.searches WHERE keyword > $1 ORDER BY keyword LIMIT $4`,
		after, rarity.Below, rarity.Days, RetentionStep)
	for _, row := range rows {
		if row.Rare {
			rare = append(rare, row.Keyword)
		}
	}
	if len(rows) == RetentionStep {
		last = rows[RetentionStep-1].Keyword
	}
	return rare, last, err
}

// RemoveRare removes those of keywords that are still rare, and returns how many that were.
func (p *Searches) RemoveRare(ctx context.Context, rarity Rarity, keywords []string) (int64, error) {
	return p.edit(ctx, `
		WITH rare AS (SELECT keyword FROM likelock.searches WHERE keyword = ANY ($1) AND `+isRare+`),
			members AS (DELETE FROM likelock.search_member_counts WHERE keyword = ANY (ARRAY(TABLE rare))),
			digests AS (DELETE FROM likelock.search_member_digests WHERE keyword = ANY (ARRAY(TABLE rare)))
		DELETE FROM likelock.searches WHERE keyword = ANY (ARRAY(TABLE rare))`, keywords, rarity.Below, rarity.Days)
}
