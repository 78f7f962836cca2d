package postgres

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Feed is the change feed.
//
// Writers append rows to likelock.changes in their own transactions, most of them through
// the SQL function likelock.write. A row gets its place in the feed only once it has committed, from
// whichever server comes to number it. So a reader skips nothing, and no long transaction holds the feed up.
type Feed struct {
	db *pg.DB
}

// NewFeed returns the feed in db.
func NewFeed(db *pg.DB) *Feed { return &Feed{db: db} }

// FeedStatus is the state of the feed at one moment.
type FeedStatus struct {
	On bool `db:"is_on"`
	// Head is the last change that has been numbered.
	Head Cursor `db:"head"`
	// Unnumbered says that there is work for Number, and Expired that there is for Trim.
	Unnumbered bool `db:"unnumbered"`
	Expired    bool `db:"expired"`
}

// Status reads the state of the feed.
func (s *Feed) Status(ctx context.Context) (FeedStatus, error) {
	return pg.Get[FeedStatus](ctx, s.db.Reads, pg.ByIndex+`;
			SELECT retention IS NOT NULL AS is_on, head AS "head.position", head_checksum AS "head.checksum",
				EXISTS (SELECT FROM likelock.changes WHERE position = 0) AS unnumbered,
				(SELECT position <= start OR at < now() - retention FROM likelock.changes WHERE position > 0 ORDER BY position LIMIT 1) IS TRUE AS expired
			FROM likelock.feed, likelock.feed_bounds`)
}

// TurnOn starts the feed if it is off. If it is on, retention replaces the one in
// force only if replace is set. It fails with ErrBusy while a long write is under way.
func (s *Feed) TurnOn(ctx context.Context, retention time.Duration, replace bool) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		var on bool
		if err := conn.GetContext(ctx, &on, `SELECT retention IS NOT NULL FROM likelock.feed FOR UPDATE`); err != nil || (on && !replace) {
			return err
		}
		if !on {
			if err := restartFeed(ctx, conn); err != nil {
				return err
			}
		}
		_, err := conn.ExecContext(ctx, `UPDATE likelock.feed SET retention = make_interval(secs => $1)`, retention.Seconds())
		return err
	})
}

// TurnOff stops the feed, and leaves its rows for Trim to delete. It is refused while a server has a
// webhook, and fails as TurnOn does.
func (s *Feed) TurnOff(ctx context.Context) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		stopped, err := pg.Exec(ctx, conn, `UPDATE likelock.feed SET retention = NULL WHERE retention IS NOT NULL`)
		if err != nil || stopped == 0 {
			return err
		}
		var inUse bool
		if err := conn.GetContext(ctx, &inUse, `SELECT EXISTS (SELECT FROM likelock.webhook_senders WHERE alive_until > now())`); err != nil {
			return err
		}
		if inUse {
			return model.Refusef(model.ChangesInUse, "a running server has --webhook-url; restart it without that first")
		}
		if _, err := conn.ExecContext(ctx, `DELETE FROM likelock.webhooks; DELETE FROM likelock.webhook_senders`); err != nil {
			return err
		}
		return restartFeed(ctx, conn)
	})
}

// restartFeed waits for the writes that are under way, keeps others out until the
// commit, and empties the feed. The new checksum makes every earlier cursor expire.
func restartFeed(ctx context.Context, conn *sqlx.Conn) error {
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_xact_lock(likelock.feed_lock())`); err != nil {
		return err
	}
	for more := true; more; {
		var err error
		if _, more, err = numberSome(ctx, conn); err != nil {
			return err
		}
	}
	var random [8]byte
	_, _ = rand.Read(random[:]) // It never fails.
	_, err := conn.ExecContext(ctx, `UPDATE likelock.feed_bounds SET start = head, start_checksum = $1, head_checksum = $1`,
		int64(binary.BigEndian.Uint64(random[:])>>checksumShift))
	return err
}
