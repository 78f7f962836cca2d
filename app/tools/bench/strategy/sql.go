package strategy

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jmoiron/sqlx"
)

// Tables makes the tables that the rivals count in: a plain pair, with the columns and
// the indexes that likelock's lists would need. They must exist before a rival starts.
const Tables = `
	CREATE SCHEMA rival;
	CREATE TABLE rival.boards (
		id         text COLLATE "C" PRIMARY KEY,
		like_count bigint NOT NULL DEFAULT 0,
		view_count bigint NOT NULL DEFAULT 0,
		version    bigint NOT NULL DEFAULT 0,
		state      text NOT NULL DEFAULT 'open',
		counts     jsonb NOT NULL DEFAULT '{}'
	) WITH (fillfactor = 70);
	CREATE TABLE rival.board_likes (
		board_id  text COLLATE "C" NOT NULL,
		member_id text COLLATE "C" NOT NULL,
		liked_at  timestamptz NOT NULL DEFAULT now(),
		PRIMARY KEY (member_id, board_id)
	);
	CREATE INDEX ON rival.board_likes (board_id, liked_at, member_id);
	CREATE INDEX ON rival.board_likes (member_id, liked_at, board_id) WHERE liked_at > '-infinity'`

const (
	readCount  = `SELECT like_count FROM rival.boards WHERE id = $1`
	lockCount  = readCount + ` FOR UPDATE`
	addLike    = `INSERT INTO rival.board_likes (board_id, member_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	writeCount = `UPDATE rival.boards SET like_count = $2 WHERE id = $1`

	likeAtOnce = `WITH added AS (` + addLike + ` RETURNING 1)
		UPDATE rival.boards SET like_count = like_count + (SELECT count(*) FROM added)
		WHERE id = $1 RETURNING like_count, EXISTS (SELECT FROM added)`

	readVersion = `SELECT like_count, version,
			EXISTS (SELECT FROM rival.board_likes WHERE board_id = $1 AND member_id = $2)
		FROM rival.boards WHERE id = $1`
	likeIfUnchanged = `WITH won AS (
			UPDATE rival.boards SET like_count = $3, version = version + 1
			WHERE id = $1 AND version = $4 RETURNING id)
		INSERT INTO rival.board_likes (board_id, member_id) SELECT id, $2 FROM won`
)

// maxBackoff caps the optimistic strategy's pause between attempts.
const maxBackoff = 200 * time.Millisecond

// database is a pool with every statement prepared, so that each takes one round trip.
type database struct {
	db         *sqlx.DB
	statements map[string]*sql.Stmt
}

func (d *database) prepare(ctx context.Context) (err error) {
	d.statements = map[string]*sql.Stmt{}
	for _, query := range []string{
		readCount, lockCount, addLike, writeCount, likeAtOnce, readVersion, likeIfUnchanged, likeTogether, readPage,
	} {
		if d.statements[query], err = d.db.PrepareContext(ctx, query); err != nil {
			return fmt.Errorf("preparing a statement: %w", err)
		}
	}
	return nil
}

// resize keeps every connection open, so that none is prepared twice.
func (d *database) resize(pool int) {
	d.db.SetMaxOpenConns(pool)
	d.db.SetMaxIdleConns(pool)
}

func (d *database) count(ctx context.Context, board string) (count int64, err error) {
	err = d.statements[readCount].QueryRowContext(ctx, board).Scan(&count)
	return count, err
}

// transaction reads the count with the given query, inserts the like, and
// writes the count back one higher, as an ORM does. Unless the query or the
// caller locks, two at once write the same number.
func (d *database) transaction(read string) likeFunc {
	return func(ctx context.Context, board, member string) (r reply, err error) {
		tx, err := d.db.BeginTx(ctx, nil)
		if err != nil {
			return r, err
		}
		defer func() { _ = tx.Rollback() }() // It fails only after a commit, or with the connection.
		if err := tx.StmtContext(ctx, d.statements[read]).QueryRowContext(ctx, board).Scan(&r.Count); err != nil {
			return r, err
		}
		if r.Changed, err = changed(tx.StmtContext(ctx, d.statements[addLike]).ExecContext(ctx, board, member)); !r.Changed {
			return r, err
		}
		r.Count++
		if _, err := tx.StmtContext(ctx, d.statements[writeCount]).ExecContext(ctx, board, r.Count); err != nil {
			return r, err
		}
		return r, tx.Commit()
	}
}

// rowLock does it all in one statement, under the row lock that UPDATE takes.
func (d *database) rowLock(ctx context.Context, board, member string) (r reply, err error) {
	err = d.statements[likeAtOnce].QueryRowContext(ctx, board, member).Scan(&r.Count, &r.Changed)
	return r, err
}

// optimistic writes only if the version is still the one that it read, and
// otherwise tries again, with exponential backoff and full jitter.
func (d *database) optimistic(ctx context.Context, board, member string) (r reply, err error) {
	deadline := time.Now().Add(wait)
	for backoff := 2 * time.Millisecond; time.Now().Before(deadline); backoff = min(2*backoff, maxBackoff) {
		var version int64
		var liked bool
		err = d.statements[readVersion].QueryRowContext(ctx, board, member).Scan(&r.Count, &version, &liked)
		if err != nil || liked {
			return r, err
		}
		r.Count++
		r.Changed, err = changed(d.statements[likeIfUnchanged].ExecContext(ctx, board, member, r.Count, version))
		if err != nil || r.Changed {
			return r, err
		}
		time.Sleep(rand.N(backoff))
	}
	return r, errBusy
}

func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
