package pg_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

func open(t *testing.T, url string) *pg.DB {
	t.Helper()
	db, err := pg.Open(t.Context(), url, time.Minute)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// write runs statements in one transaction.
func write(t *testing.T, db *pg.DB, statements string) error {
	return db.Writes.Transact(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, statements)
		return err
	})
}

func TestACommitIsUnknownUnlessPostgreSQLItselfRefusedIt(t *testing.T) {
	t.Parallel()
	db := open(t, stacktest.Database(t))
	require.NoError(t, write(t, db, `
		CREATE TABLE actions (action text);
		CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN EXECUTE 'DO $do$ BEGIN ' || NEW.action || '; END $do$'; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON actions INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION act()`))
	atCommit := func(action string) error {
		return write(t, db, `INSERT INTO actions VALUES (`+pq.QuoteLiteral(action)+`)`)
	}

	for _, code := range []string{"23503", "P0001", "40001"} {
		err := atCommit(`RAISE SQLSTATE '` + code + `'`)
		require.NotNil(t, pq.As(err), code)
		assert.Equal(t, code, pq.As(err).SQLState())
		assert.False(t, model.StoreFailed(err), "%s: %v", code, err)
	}
	assert.ErrorIs(t, atCommit(`RAISE deadlock_detected`), model.ErrBusy)
	assert.ErrorIs(t, atCommit(`RAISE disk_full`), model.ErrUnavailable)
	// Poolers report the loss of their own connection with these codes.
	for _, code := range []string{"08P01", "08006", "57P01", "58000", "XX000", "40003"} {
		assert.ErrorIs(t, atCommit(`RAISE SQLSTATE '`+code+`'`), model.ErrOutcomeUnknown, code)
	}
	assert.ErrorIs(t, atCommit(`PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1)`), model.ErrOutcomeUnknown)
	assert.NoError(t, atCommit(`RAISE WARNING 'harmless'`))

	stored, err := pg.Select[string](t.Context(), db.Reads, `SELECT action FROM actions`)
	require.NoError(t, err)
	assert.Equal(t, []string{`RAISE WARNING 'harmless'`}, stored)
}

func TestATransactionThatHidItsFailureIsNotReportedAsCommitted(t *testing.T) {
	t.Parallel()
	db := open(t, stacktest.Database(t))
	err := db.Writes.Transact(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
		_, _ = conn.ExecContext(ctx, `SELECT 1/0`)
		return nil
	})
	assert.NotNil(t, pq.As(err, "25P02"), err)
	assert.NoError(t, write(t, db, `SELECT`))
}

func TestManySessionsOpenAtOnceBehindAHostThatIsDown(t *testing.T) {
	t.Parallel()
	db := open(t, strings.Replace(stacktest.Database(t), "@", "@"+stacktest.Port(t).Addr()+",", 1))
	var writers sync.WaitGroup
	for range 30 {
		writers.Go(func() { assert.NoError(t, write(t, db, `SELECT pg_sleep(0.01)`)) })
	}
	writers.Wait()
}
