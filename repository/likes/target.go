package likes

import (
	"context"

	"github.com/jmoiron/sqlx"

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
	ids, members := make([]string, len(lookups)), make([]string, len(lookups))
	for i, lookup := range lookups {
		ids[i], members[i] = lookup.ID, lookup.Member
	}
	var rows []struct {
		N int `db:"n"`
		model.State
	}
	query := forKind(kind, `SELECT * FROM likelock.read_{kind}s($1, $2, $3)`)
	if err := tx.conn.SelectContext(ctx, &rows, query, tx.epoch, ids, members); err != nil {
		return nil, err
	}
	states := make([]*model.State, len(lookups))
	for _, row := range rows {
		row.ID = ids[row.N-1]
		states[row.N-1] = new(row.State) // A copy, since an event stream keeps its own for long.
	}
	return states, nil
}

// Create adds those of ids that do not exist, and returns them.
func (tx *Tx) Create(ctx context.Context, kind model.Kind, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	// An insert that meets a row being updated waits for it, so rows that are
	// plainly there are left out first.
	var created []string
	err := tx.conn.SelectContext(ctx, &created, forKind(kind, `
		INSERT INTO likelock.{kind}s (id)
		SELECT id FROM unnest($1::text[]) AS asked(id)
		WHERE (SELECT true FROM likelock.{kind}s AS t WHERE t.id = asked.id) IS NULL
		ORDER BY id COLLATE "C"
		ON CONFLICT DO NOTHING RETURNING id`), ids)
	return created, err
}

// PinBoard keeps a board from being deleted, without holding up its likes, and
// says whether it exists.
func (tx *Tx) PinBoard(ctx context.Context, id string) (bool, error) {
	var exists bool
	err := tx.conn.GetContext(ctx, &exists, `
		SELECT EXISTS (SELECT FROM likelock.boards WHERE id = $1 FOR KEY SHARE)`, id)
	return exists, err
}

// MoveComment puts a locked comment on a pinned board, or on none if board is empty.
func (tx *Tx) MoveComment(ctx context.Context, id, board string) error {
	_, err := tx.conn.ExecContext(ctx, `
		UPDATE likelock.comments SET board_id = nullif($2, '') WHERE id = $1`, id, board)
	return err
}

// CloseBoard keeps any more comments from joining a locked board, and returns those that it has.
func (tx *Tx) CloseBoard(ctx context.Context, id string) ([]string, error) {
	if _, err := tx.conn.ExecContext(ctx, `SELECT FROM likelock.boards WHERE id = $1 FOR UPDATE`, id); err != nil {
		return nil, err
	}
	var comments []string
	err := tx.conn.SelectContext(ctx, &comments, `
		SELECT id FROM likelock.comments WHERE board_id = $1 ORDER BY id FOR UPDATE`, id)
	return comments, err
}

// Delete removes locked targets and their likes.
func (tx *Tx) Delete(ctx context.Context, kind model.Kind, ids []string) error {
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `
		WITH likes AS (DELETE FROM likelock.{kind}_likes WHERE {kind}_id = ANY ($1))
		DELETE FROM likelock.{kind}s WHERE id = ANY ($1)`), ids)
	return err
}
