//go:build slow

package pg_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/repository/postgres/pg"
)

// pair is a primary, its standby and a reader of both.
type pair struct {
	*pg.Replica
	primary, standby *stack.Postgres
	db               *sqlx.DB
	last             atomic.Value
}

func newPair(t *testing.T, standbyURL func(*pair) string) *pair {
	p := &pair{primary: stacktest.Postgres(t, "fsync=off")}
	primary, err := pg.Open(t.Context(), p.primary.URL(), time.Minute)
	require.NoError(t, err)
	t.Cleanup(primary.Close)
	_, err = primary.Migrate(t.Context(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	p.db = sqlx.MustOpen("postgres", p.primary.URL())
	t.Cleanup(func() { _ = p.db.Close() })
	// This heartbeat does not grow old, so no test here depends on how fast it runs.
	p.db.MustExec(`INSERT INTO likelock.servers (id, seen_at, format) SELECT 'me', now() + interval '1 day', format FROM likelock.format`)
	p.standby = stacktest.Standby(t, p.primary, "fsync=off", "max_standby_streaming_delay=0")

	standby, err := pg.ParseStandby(standbyURL(p))
	require.NoError(t, err)
	config := pg.ReplicaConfig{Primary: primary, Standby: standby, Server: "me", OnRead: func(result pg.ReplicaResult) { p.last.Store(result) }}
	p.Replica, err = pg.StartReplica(t.Context(), config, slog.New(slog.NewTextHandler(t.Output(), nil)))
	require.NoError(t, err)
	t.Cleanup(p.Stop)
	return p
}

func direct(p *pair) string { return p.standby.URL() }

// read runs a query for one value.
func (p *pair) read(t *testing.T, query string) (value string, err error) {
	err = p.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error { return conn.GetContext(ctx, &value, query) })
	return value, err
}

func (p *pair) awaitStandby(t *testing.T) {
	require.Eventually(t, func() bool {
		where, _ := p.read(t, `SELECT pg_is_in_recovery()`)
		return where == "true"
	}, time.Minute, 20*time.Millisecond)
}

func TestAReadThatWaitsForASilentStandbyIsBrokenOff(t *testing.T) {
	t.Parallel()
	p := newPair(t, direct)
	var onStandby context.Context
	err := p.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
		if onStandby == nil {
			onStandby = ctx
			p.standby.Freeze()
		}
		_, err := conn.ExecContext(ctx, `SELECT`)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, pg.ReplicaUnusable, p.last.Load())
	assert.NotErrorIs(t, onStandby.Err(), context.DeadlineExceeded, "it waited out the limit of a statement")
	assert.False(t, p.Usable())

	p.standby.Thaw()
	p.awaitStandby(t)
}

func TestAReadThatRecoveryEndsIsRunAgain(t *testing.T) {
	t.Parallel()
	p := newPair(t, direct)
	p.db.MustExec(`CREATE TABLE words AS SELECT 'old' AS word`)
	stacktest.CatchUp(t, p.primary, p.standby)

	var word string
	tries := 0
	err := p.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
		if tries++; tries == 1 {
			// The standby can replay the TRUNCATE only by ending this transaction.
			_, err := conn.ExecContext(ctx, `BEGIN; SELECT FROM words`)
			require.NoError(t, err)
			p.db.MustExec(`TRUNCATE words; INSERT INTO words VALUES ('new')`)
			stacktest.CatchUp(t, p.primary, p.standby)
		}
		return conn.GetContext(ctx, &word, `SELECT word FROM words`)
	})
	require.NoError(t, err)
	assert.Equal(t, "new", word)
	assert.Greater(t, tries, 1)
	p.awaitStandby(t)
}

func TestWhatTheStandbyLacksIsReadFromThePrimary(t *testing.T) {
	t.Parallel()
	p := newPair(t, direct)
	stacktest.PauseReplay(t, p.standby)
	p.db.MustExec(`
		INSERT INTO likelock.stored_targets (key, shard, kind, id) VALUES (0, 0, 'board', 'new');
		CREATE TABLE words AS SELECT 'new' AS word`)

	for query, want := range map[string]pg.ReplicaResult{
		`SELECT id FROM likelock.boards`: pg.ReplicaMissing,
		`SELECT word FROM words`:         pg.ReplicaFailed,
	} {
		p.awaitStandby(t)
		value, err := p.read(t, query)
		require.NoError(t, err)
		assert.Equal(t, "new", value)
		assert.Equal(t, want, p.last.Load())
	}
}

func TestOfSeveralHostsTheStandbyIsChosen(t *testing.T) {
	t.Parallel()
	p := newPair(t, func(p *pair) string {
		return "postgres://likelock@" + p.primary.Addr() + "," + p.standby.Addr() + "/postgres?sslmode=disable"
	})
	p.awaitStandby(t)
}
