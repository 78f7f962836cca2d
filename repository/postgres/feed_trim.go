package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// trimRows is the most rows that one call of Trim deletes.
const trimRows = 200

// Trim deletes some of the changes that are older than the retention, or from
// before the feed was turned off. more says that there may be others.
func (s *Feed) Trim(ctx context.Context) (more bool, err error) {
	// The start moves first, in a transaction of its own, so that the delete does not hold up the numbering.
	// It stops before the first row that is young enough, since times need not rise with positions.
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `
			UPDATE likelock.feed_bounds SET start = last.position, start_checksum = last.checksum
			FROM (
				SELECT position, checksum FROM (
					SELECT position, checksum, max(at) OVER (ORDER BY position) AS latest FROM likelock.changes
					WHERE position > (SELECT start FROM likelock.feed_bounds) ORDER BY position LIMIT $1) AS oldest
				WHERE latest < now() - (SELECT retention FROM likelock.feed) ORDER BY position DESC LIMIT 1) AS last
			WHERE last.position > start`, trimRows)
		return err
	})
	if err != nil {
		return false, err
	}
	err = s.db.Jobs.TransactByIndex(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// A digest that is being renewed is skipped, and the lock on the others is brief.
		return conn.GetContext(ctx, &more, `
			WITH deleted AS (
				DELETE FROM likelock.changes WHERE position = ANY (ARRAY(
					SELECT position FROM likelock.changes WHERE position BETWEEN 1 AND (SELECT start FROM likelock.feed_bounds)
					ORDER BY position LIMIT $1 FOR UPDATE SKIP LOCKED))
				RETURNING position, ARRAY(SELECT digest FROM likelock.digests(changes)) AS digests
			), forgotten AS (
				DELETE FROM likelock.change_digests WHERE digest = ANY (ARRAY(
					SELECT digest FROM likelock.change_digests
					WHERE digest = ANY (ARRAY(SELECT unnest(digests) FROM deleted)) AND position <= (SELECT max(position) FROM deleted)
					FOR UPDATE SKIP LOCKED))
			)
			SELECT count(*) = $1 FROM deleted`, trimRows)
	})
	return more, err
}
