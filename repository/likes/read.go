package likes

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// Read answers each lookup, from one snapshot. A target that does not exist is nil.
func (s *Store) Read(ctx context.Context, kind model.Kind, lookups []model.Lookup) (states []*model.State, err error) {
	err = s.db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		states, err = (&Tx{conn: conn, epoch: s.epoch}).Read(ctx, kind, lookups)
		return err
	})
	return states, err
}

// Read answers each lookup as the transaction sees it.
func (tx *Tx) Read(ctx context.Context, kind model.Kind, lookups []model.Lookup) ([]*model.State, error) {
	ids, members, detailed := make([]string, len(lookups)), make([]string, len(lookups)), make(pq.BoolArray, len(lookups))
	for i, lookup := range lookups {
		ids[i], members[i], detailed[i] = lookup.ID, lookup.Member, lookup.Detailed
	}
	rows, err := tx.conn.QueryContext(ctx, forKind(kind, `SELECT * FROM likelock.look_up_{targets}($1, {'kind'}, $2, $3, $4)`),
		tx.epoch, ids, members, detailed)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	states := make([]*model.State, len(lookups))
	for rows.Next() {
		var (
			s                    model.State
			n, revision          int64
			counts, mine, labels sql.NullString
		)
		err := rows.Scan(&n, &s.Likes, &s.Views, &s.Parent, &s.Version, &s.Moderation, &counts, &s.Liked, &mine, &labels, &revision)
		if err != nil {
			return nil, err
		}
		s.ID, states[n-1] = ids[n-1], &s
		if detailed[n-1] {
			if s.Details, err = parseDetails(counts.String, labels.String); err != nil {
				return nil, err
			}
			s.Mine, s.KindsRevision = parseMine(mine.String), revision
		}
	}
	return states, rows.Err()
}

// parseDetails reads a target's counts and labels, each of which is JSON or empty.
func parseDetails(counts, labels string) (*model.Details, error) {
	details := new(model.Details)
	for text, into := range map[*string]any{&counts: &details.Counts, &labels: &details.Labels} {
		if len(*text) > len("{}") {
			if err := json.Unmarshal([]byte(*text), into); err != nil {
				return nil, fmt.Errorf("a target's counts or labels are damaged: %w", err)
			}
		}
	}
	return details, nil
}

// parseMine reads names between commas.
func parseMine(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
