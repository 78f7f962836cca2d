package likes

import (
	"context"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Create adds those of ids that do not exist, and returns them.
func (tx *Tx) Create(ctx context.Context, kind model.Kind, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	// An insert that meets a row being updated waits for it, so rows that are
	// plainly there are left out first.
	var created []string
	err := tx.conn.SelectContext(ctx, &created, forKind(kind, `
		INSERT INTO likelock.{targets} ({key})
		SELECT {key_of} id FROM unnest($1::text[]) AS asked(id)
		WHERE (SELECT true FROM likelock.{targets} AS t WHERE {of_kind} AND t.id = asked.id) IS NULL
		ORDER BY id COLLATE "C"
		ON CONFLICT DO NOTHING RETURNING id`), ids)
	if refusal := pq.As(err); refusal != nil && refusal.Constraint == "other_targets_kind_fkey" {
		return nil, model.ErrStale // The kind has been deleted.
	}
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

// SetModeration sets the state of a locked target.
func (tx *Tx) SetModeration(ctx context.Context, target model.Target, moderation model.Moderation) error {
	_, err := tx.conn.ExecContext(ctx, forKind(target.Kind, `
		UPDATE likelock.{targets} SET state = $2 WHERE {of_kind} AND id = $1`), target.ID, string(moderation))
	return err
}

// SetLabels sets the owner and the tags of a locked target. Each stays as it is if its argument is nil.
func (tx *Tx) SetLabels(ctx context.Context, target model.Target, owner *string, tags *[]string) error {
	list := pq.StringArray{}
	if tags != nil {
		list = append(list, *tags...)
	}
	_, err := tx.conn.ExecContext(ctx, `
		INSERT INTO likelock.target_labels AS old VALUES ($1, $2, nullif($3, ''), $4)
		ON CONFLICT (kind, id) DO UPDATE
		SET owner = CASE WHEN $3 IS NULL THEN old.owner ELSE excluded.owner END,
			tags = CASE WHEN $5 THEN excluded.tags ELSE old.tags END`,
		string(target.Kind), target.ID, owner, list, tags != nil)
	return err
}

// Disown clears member as the owner of up to limit targets, and returns of how many.
func (tx *Tx) Disown(ctx context.Context, member string, limit int) (int64, error) {
	return pg.Exec(ctx, tx.conn, `
		UPDATE likelock.target_labels SET owner = NULL
		WHERE owner = $1 AND (kind, id) IN (SELECT kind, id FROM likelock.target_labels WHERE owner = $1 LIMIT $2 FOR UPDATE)`, member, limit)
}

// Uncreate takes Create back for those of ids that are still empty, and leaves no
// record of them. Their rows must have been created by this transaction.
func (tx *Tx) Uncreate(ctx context.Context, kind model.Kind, ids []string) error {
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `
		DELETE FROM likelock.{targets} WHERE {of_kind} AND id = ANY ($1) AND {likes} = 0 AND view_count = 0`), ids)
	return err
}
