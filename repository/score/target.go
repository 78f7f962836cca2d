package score

import (
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// targetsOf is a subquery of a kind's targets: id, state, view_count, counts and like_count.
// It uses no view, since an operator who swaps a table may drop those.
func targetsOf(kind model.Kind) string {
	if kind.BuiltIn() {
		return `(SELECT id, state, view_count, counts, like_count FROM likelock.` + string(kind) + `s)`
	}
	return `(SELECT id, state, view_count, counts, 0::bigint AS like_count FROM likelock.other_targets WHERE kind = ` + pq.QuoteLiteral(string(kind)) + `)`
}

// reactionsOf is a subquery of the reactions to a kind's targets: id, name and at.
func reactionsOf(kind model.Kind) string {
	others := `SELECT target_id AS id, reaction AS name, reacted_at AS at FROM likelock.other_reactions
		WHERE reaction <> '' AND kind = ` + pq.QuoteLiteral(string(kind))
	if kind.BuiltIn() {
		return `(` + others + ` UNION ALL SELECT ` + string(kind) + `_id, 'like' COLLATE "C", liked_at FROM likelock.` + string(kind) + `_likes)`
	}
	return `(` + others + `)`
}
