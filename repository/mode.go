package repository

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
)

// Mode says where likes and views are counted.
type Mode struct {
	LikesBuffered bool `db:"likes_buffered"`
	ViewsBuffered bool `db:"views_buffered"`
}

// Buffered says whether anything is counted in Redis.
func (m Mode) Buffered() bool { return m.LikesBuffered || m.ViewsBuffered }

func (m Mode) String() string {
	name := map[bool]string{false: "durable", true: "buffered"}
	return "--like-mode " + name[m.LikesBuffered] + " --view-mode " + name[m.ViewsBuffered]
}

// Regime is the mode in force.
type Regime struct {
	Mode
	// Epoch rises with each switch.
	Epoch int64 `db:"epoch"`
	// ValidFrom is the oldest epoch whose changes may still be pending in Redis.
	ValidFrom int64 `db:"valid_from"`
	// Prefix starts the Redis keys that hold pending changes, if there can be any.
	Prefix string `db:"redis_prefix"`
}

// Draining says whether changes from before the last switch may be left in Redis.
func (r Regime) Draining() bool { return r.ValidFrom < r.Epoch }

const regimeQuery = `SELECT epoch, valid_from, likes_buffered, views_buffered, redis_prefix FROM likelock.mode`

// Regime reads the mode in force.
func (p *Postgres) Regime(ctx context.Context) (Regime, error) {
	var regime Regime
	err := p.reads.read(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		return conn.GetContext(ctx, &regime, regimeQuery)
	})
	return regime, err
}

// UseEpoch sets the epoch that reads and writes check. Call it before the first of them.
func (p *Postgres) UseEpoch(epoch int64) { p.epoch = epoch }

// LockRegime reads the mode in force, and keeps other servers from joining or switching it.
func (tx *Tx) LockRegime(ctx context.Context) (Regime, error) {
	var regime Regime
	err := tx.conn.GetContext(ctx, &regime, regimeQuery+` FOR UPDATE`)
	return regime, err
}

// SetRegime replaces the mode in force.
func (tx *Tx) SetRegime(ctx context.Context, r Regime) error {
	_, err := tx.conn.ExecContext(ctx, `
		UPDATE likelock.mode
		SET epoch = $1, valid_from = $2, likes_buffered = $3, views_buffered = $4, redis_prefix = $5`,
		r.Epoch, r.ValidFrom, r.LikesBuffered, r.ViewsBuffered, r.Prefix)
	return err
}

// LastHeartbeat forgets the servers that have been silent for ttl, and returns
// when one of the rest was last seen: the zero time if none is left.
func (tx *Tx) LastHeartbeat(ctx context.Context, ttl time.Duration) (time.Time, error) {
	if _, err := tx.conn.ExecContext(ctx, `
		DELETE FROM likelock.servers WHERE seen_at < clock_timestamp() - make_interval(secs => $1)`, ttl.Seconds()); err != nil {
		return time.Time{}, err
	}
	var last *time.Time
	if err := tx.conn.GetContext(ctx, &last, `SELECT max(seen_at) FROM likelock.servers`); err != nil || last == nil {
		return time.Time{}, err
	}
	return *last, nil
}

const heartbeat = `
	INSERT INTO likelock.servers SELECT $1, clock_timestamp() WHERE likelock.check_epoch($2)
	ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`

// Join records that a server runs in epoch.
func (tx *Tx) Join(ctx context.Context, server string, epoch int64) error {
	_, err := tx.conn.ExecContext(ctx, heartbeat, server, epoch)
	return err
}

// Heartbeat records that a server still runs, or fails with ErrFenced.
func (p *Postgres) Heartbeat(ctx context.Context, server string) error {
	return p.writes.read(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, heartbeat, server, p.epoch)
		return err
	})
}

// Leave records that a server has stopped.
func (p *Postgres) Leave(ctx context.Context, server string) error {
	return p.writes.read(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `DELETE FROM likelock.servers WHERE id = $1`, server)
		return err
	})
}
