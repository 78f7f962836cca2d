package postgres

import (
	"context"
	"math"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// UntilResumed is the pause of a receiver that is gone.
const UntilResumed = time.Duration(math.MaxInt64)

// Pause keeps every server from calling a receiver for a time, unless it has another sender by now.
func (s *Webhooks) Pause(ctx context.Context, sender, receiver string, pause time.Duration) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `
			UPDATE likelock.webhooks
			SET paused_until = CASE WHEN $3 THEN 'infinity' ELSE clock_timestamp() + make_interval(secs => $4) END
			WHERE sender = $1 AND id = $2`, sender, receiver, pause == UntilResumed, pause.Seconds())
		return err
	})
}

// Paused says whether a receiver's pause still lasts.
func (s *Webhooks) Paused(ctx context.Context, receiver string) (bool, error) {
	ids, err := pg.Select[string](ctx, s.db.Reads, `
		SELECT id FROM likelock.webhooks WHERE id = $1 AND paused_until > clock_timestamp()`, receiver)
	return len(ids) > 0, err
}

// EndPause lets the receiver whose id starts with idStart be called again, and says whether there is one.
func (s *Webhooks) EndPause(ctx context.Context, idStart string) (found bool, err error) {
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		rows, err := pg.Exec(ctx, conn, `
			UPDATE likelock.webhooks SET paused_until = '-infinity' WHERE starts_with(id, $1)`, idStart)
		found = rows > 0
		return err
	})
	return found, err
}
