// Package servicetest gives the tests of a service a migrated database, and ways
// to look at it and get in its way as another program would.
//
// It is not for other programs to import.
package servicetest

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	// Patience bounds each wait. Only a failing test waits it out, so it is generous.
	Patience = 30 * time.Second
	// Tick is the pause between two looks at a condition.
	Tick = 10 * time.Millisecond
	// FirstEpoch is the epoch of the mode in a new database.
	FirstEpoch = 1
)

// Database is one test's database.
type Database struct {
	// DB is connections as a server has them, and SQL those of another program.
	DB  *pg.DB
	SQL *sqlx.DB

	t *testing.T
}

// Open migrates the database at url, and connects to it until the test ends.
func Open(t *testing.T, url string) *Database {
	t.Helper()
	db, err := pg.Open(t.Context(), url, Patience)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	_, err = db.Migrate(t.Context(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	d := &Database{DB: db, SQL: sqlx.MustOpen("postgres", url), t: t}
	t.Cleanup(func() { _ = d.SQL.Close() })
	return d
}

// Board names a board.
func Board(id string) model.Target { return model.Target{Kind: model.Board, ID: id} }

// AddBoard stores a board with likes, from members named prefix and a number from 1 on.
func (d *Database) AddBoard(id string, likes int, prefix string) {
	d.SQL.MustExec(`
		WITH board AS (
			INSERT INTO likelock.stored_targets (key, shard, kind, id, counts)
			VALUES (likelock.new_key('board', $1), likelock.shard('board', $1), 'board', $1,
				jsonb_strip_nulls(jsonb_build_object('like', nullif($2::int, 0))))
			RETURNING key, shard)
		INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
		SELECT key, shard, 'board', 'like', $3::text || i, now() FROM board, generate_series(1, $2::int) AS i`,
		id, likes, prefix)
}

// HoldRows locks the rows of the targets whose ids are LIKE pattern, until release is called.
func (d *Database) HoldRows(pattern string) (release func()) {
	tx := d.SQL.MustBegin()
	tx.MustExec(`SELECT FROM likelock.stored_targets WHERE id LIKE $1 FOR UPDATE`, pattern)
	release = func() { _ = tx.Rollback() }
	d.t.Cleanup(release)
	return release
}

// Stored is a board's likes and views in PostgreSQL. It checks the count against the like rows.
func (d *Database) Stored(id string) [2]int64 {
	var likes, views, rows int64
	require.NoError(d.t, d.SQL.QueryRowContext(d.t.Context(), `
		SELECT like_count, view_count, (SELECT count(*) FROM likelock.board_likes WHERE board_id = id)
		FROM likelock.boards WHERE id = $1`, id).Scan(&likes, &views, &rows))
	assert.Equal(d.t, rows, likes, "like rows of %s against its count", id)
	return [2]int64{likes, views}
}

// Both is what Stored gives for a board with n likes and n views.
func Both(n int64) [2]int64 { return [2]int64{n, n} }

// Write is a like, unlike, toggle or view of a board or comment.
type Write struct {
	Target model.Target
	Member string
	Effect model.Effect
	// Create makes it the backend's write, which may create its target.
	Create bool
	// Deadline, unless set, lets it wait patiently.
	Deadline time.Time
}

// Build gives the write as a handler would pass it on.
func (w Write) Build() *model.Write {
	write := &model.Write{
		Caller: model.Caller{Member: w.Member, Backend: w.Create}, Target: w.Target,
		Effect: w.Effect, Reaction: model.Like, Deadline: w.Deadline,
	}
	if write.IsView() {
		write.Reaction, write.Needs = "", model.LikesPart|model.ViewsPart
	}
	if write.Deadline.IsZero() {
		write.Deadline = time.Now().Add(Patience)
	}
	return write
}

// Client writes to boards, and creates them as needed.
type Client struct {
	T     *testing.T
	Apply func(context.Context, *model.Write)
}

// Try makes a write.
func (c Client) Try(w Write) (model.Result, error) {
	write := w.Build()
	c.Apply(c.T.Context(), write)
	return write.Result, write.Result.Err
}

// Must is Try for a write that has to succeed.
func (c Client) Must(w Write) model.Result {
	result, err := c.Try(w)
	assert.NoError(c.T, err)
	return result
}

// Like makes member like a board.
func (c Client) Like(id, member string) model.Result {
	return c.Must(Write{Target: Board(id), Member: member, Effect: model.React, Create: true})
}

// View counts a view of a board.
func (c Client) View(id string) model.Result {
	return c.Must(Write{Target: Board(id), Effect: model.View, Create: true})
}

// Add gives a board a like and a view from each of the members numbered from to to-1, all at once.
func (c Client) Add(id string, from, to int) {
	var all sync.WaitGroup
	for i := from; i < to; i++ {
		all.Go(func() {
			c.Like(id, "m"+strconv.Itoa(i))
			c.View(id)
		})
	}
	all.Wait()
}
