package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// snapshot is what PostgreSQL holds.
type snapshot struct {
	// counts has, for each target, what the workload adds to or reads.
	counts []int64
	rows   int64
}

// schemaOf names the schema in which a strategy has the relations boards and board_likes.
func schemaOf(s strategy.Strategy) string {
	if s.Ours() {
		return "likelock"
	}
	return "rival"
}

func (r *run) snapshot(ctx context.Context, w workload) (s snapshot, err error) {
	schema, column := schemaOf(r.strategy), "like_count"
	if w.views {
		column = "view_count"
	}
	counts := `SELECT ` + column + ` FROM ` + schema + `.boards ORDER BY id::int`
	rows := `SELECT count(*) FROM ` + schema + `.board_likes`
	if w.votes {
		counts = `SELECT sum(count) FROM likelock.reaction_counts WHERE kind = '` + voteKind + `' GROUP BY target_id ORDER BY target_id::int`
		rows = `SELECT count(*) FROM likelock.reactions WHERE kind = '` + voteKind + `'`
	}
	if r.strategy.Name == strategy.Filled {
		// This counts only the new rows, by an index. Counting all would take seconds each time.
		rows = `
			SELECT sum((
				SELECT count(*) FROM likelock.stored_reactions
				WHERE target = key AND reaction = name AND reaction <> '' AND reacted_at > ` + longAgo + `))
			FROM likelock.stored_targets JOIN likelock.kind_reactions USING (kind)`
	}
	if err := errors.Join(r.stores.db.SelectContext(ctx, &s.counts, counts), r.stores.db.GetContext(ctx, &s.rows, rows)); err != nil {
		return s, fmt.Errorf("reading the counts: %w", err)
	}
	return s, nil
}
