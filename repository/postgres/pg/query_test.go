package pg_test

import (
	"context"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/postgres/pg"
)

func TestPostgreSQLEndsAStatementAtTheLimitThoughNoCancelRequestArrives(t *testing.T) {
	t.Parallel()
	// A sequence shows that a statement has begun, although it is rolled back.
	const sleep = `PERFORM nextval('begun'), pg_sleep(3600)`
	for name, run := range map[string]func(context.Context, *pg.Pool) error{
		"a read": func(ctx context.Context, pool *pg.Pool) error {
			_, err := pg.Select[string](ctx, pool, `SELECT run($1)::text`, sleep)
			return err
		},
		"a write in one round trip": func(ctx context.Context, pool *pg.Pool) error {
			return pool.Commit(ctx, pg.Call{Query: `SELECT * FROM bump($1, 'NULL')`, Args: []any{sleep}, Into: []any{new(int)}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCounter(t, stacktest.Database(t))
			c.direct.MustExec(`CREATE SEQUENCE begun`)
			c.losesCancels.Store(true)
			pool, closePool := c.db.NewPool(300 * time.Millisecond)
			defer closePool()

			// On a busy machine the limit may pass before the sleep begins.
			for tries, begun := 0, false; !begun; tries++ {
				require.Less(t, tries, 20)
				require.NoError(t, pool.IgnoreDelays(t.Context()))
				require.Error(t, run(t.Context(), pool))
				require.NoError(t, c.direct.Get(&begun, `SELECT is_called FROM begun`))
			}
			require.Eventually(t, func() (ended bool) {
				assert.NoError(t, c.direct.Get(&ended, `
					SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`))
				return ended
			}, 30*time.Second, 10*time.Millisecond)
			c.expectBumpTo(2)
		})
	}
}

func TestSettingsHoldForTheirStatementAlone(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	pool, closePool := c.db.NewPool(time.Minute)
	defer closePool()
	const show = `SELECT concat_ws(' ', current_setting('statement_timeout'), current_setting('lock_timeout'))`
	settings := pg.Settings{"lock_timeout", "7"}
	ofSession := func() (shown string) {
		require.NoError(t, pool.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
			return conn.GetContext(ctx, &shown, show+` || ' ' || current_setting('client_min_messages') || ' ' || pg_backend_pid()`)
		}))
		return shown
	}
	before := ofSession()

	read, err := pg.SelectWith[string](t.Context(), pool, settings, show)
	require.NoError(t, err)
	assert.Equal(t, []string{"1min 7ms"}, read)
	assert.Equal(t, before, ofSession())

	var written string
	require.NoError(t, pool.IgnoreDelays(t.Context()))
	require.NoError(t, pool.Commit(t.Context(), pg.Call{Query: show, Settings: settings, Into: []any{&written}}))
	assert.Equal(t, "1min 7ms", written)
	assert.Equal(t, before, ofSession())

	require.Error(t, pool.Commit(t.Context(), pg.Call{Query: `SELECT * FROM run('RAISE check_violation')`, Settings: settings}))
	assert.Equal(t, before, ofSession())
}
