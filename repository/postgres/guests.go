package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// Guests is the key that signs guests' tokens. Nothing else is stored about a guest but their reactions.
type Guests struct {
	db *pg.DB
}

// NewGuests returns the store in db.
func NewGuests(db *pg.DB) *Guests { return &Guests{db: db} }

// Key is empty if there has been no guest yet.
func (s *Guests) Key(ctx context.Context) (string, error) {
	return pg.Get[string](ctx, s.db.Reads, `SELECT coalesce((SELECT secret FROM likelock.guest_key), '')`)
}

// AddKey stores secret as the key, unless there is one.
func (s *Guests) AddKey(ctx context.Context, secret string) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `INSERT INTO likelock.guest_key (secret) VALUES ($1) ON CONFLICT DO NOTHING`, secret)
		return err
	})
}
