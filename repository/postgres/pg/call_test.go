package pg_test

import (
	"log/slog"
	"net"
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

// counter is a database whose function bump adds a row. It also runs one
// statement at once, and another at COMMIT.
type counter struct {
	*testing.T
	*link
	db     *pg.DB
	direct *sqlx.DB
}

// newCounter has made one call already, which opened a connection.
func newCounter(t *testing.T, databaseURL string) counter {
	t.Helper()
	c := counter{T: t, link: newLink(t, databaseURL), direct: sqlx.MustConnect("postgres", databaseURL+"&application_name=test")}
	t.Cleanup(func() { _ = c.direct.Close() })
	_, err := open(t, databaseURL+"&application_name=test").Migrate(t.Context(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	c.direct.MustExec(`
		CREATE TABLE bumps (action text);
		CREATE FUNCTION run(action text) RETURNS void LANGUAGE plpgsql AS $$
			BEGIN EXECUTE 'DO $do$ BEGIN ' || action || '; END $do$'; END $$;
		CREATE FUNCTION bump(at_once text, at_commit text) RETURNS bigint LANGUAGE sql AS $$
			INSERT INTO bumps VALUES (at_commit); SELECT run(at_once); SELECT count(*) FROM bumps $$;
		CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM run(NEW.action); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON bumps INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION act()`)
	c.db = open(t, c.url)
	c.expectBumpTo(1)
	return c
}

func (c counter) bump(atOnce, atCommit string) (total int, err error) {
	call := pg.Call{Query: `SELECT * FROM bump($1, $2)`, Args: []any{atOnce, atCommit}, Into: []any{&total}}
	err = c.db.Writes.Commit(c.Context(), call)
	return total, err
}

func (c counter) expectBumpTo(want int) {
	c.Helper()
	total, err := c.bump("NULL", "NULL")
	require.NoError(c, err)
	require.Equal(c, want, total)
	require.NoError(c, c.direct.Get(&total, `SELECT count(*) FROM bumps`))
	require.Equal(c, want, total)
}

// awaitOnlyReaders waits until the backends that have written have ended.
func (c counter) awaitOnlyReaders() {
	c.Helper()
	require.Eventually(c, func() (none bool) {
		assert.NoError(c, c.direct.Get(&none, `
			SELECT count(*) = 0 FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'likelock' AND query LIKE '%bump%'`))
		return none
	}, time.Minute, 10*time.Millisecond)
}

func TestACallAndItsCommitAreOneRoundTrip(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	require.NoError(t, c.db.Writes.IgnoreDelays(t.Context()))
	before := c.messages.Load()
	c.expectBumpTo(2)
	assert.Equal(t, before+1, c.messages.Load())
}

func TestOnlyAnErrorOfPostgreSQLProvesThatACallWasNotApplied(t *testing.T) {
	t.Parallel()
	checkCallErrors(newCounter(t, stacktest.Database(t)))
}

func checkCallErrors(c counter) {
	failure := func(atOnce, atCommit string) error {
		require.NoError(c, c.db.Writes.IgnoreDelays(c.Context()))
		_, err := c.bump(atOnce, atCommit)
		return err
	}
	assert.NotNil(c, pq.As(failure(`RAISE check_violation`, `NULL`), "23514"))
	assert.NotNil(c, pq.As(failure(`NULL`, `RAISE check_violation`), "23514"))
	assert.ErrorIs(c, failure(`RAISE lock_not_available`, `NULL`), model.ErrBusy)
	assert.ErrorIs(c, failure(`RAISE query_canceled`, `NULL`), model.ErrUnavailable)
	c.expectBumpTo(2)

	assert.ErrorIs(c, failure(`NULL`, `RAISE query_canceled`), model.ErrOutcomeUnknown)
	assert.ErrorIs(c, failure(`NULL`, `PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1)`), model.ErrOutcomeUnknown)
	// A pooler reports the loss of its own connection with this code, perhaps after the commit.
	assert.ErrorIs(c, failure(`RAISE protocol_violation`, `NULL`), model.ErrOutcomeUnknown)
	c.expectBumpTo(3)
}

func TestACallWhoseReplyIsLostIsUnknownAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	require.NoError(t, c.db.Writes.IgnoreDelays(t.Context()))
	c.strike(func(client, server net.Conn, message []byte) {
		_ = client.Close()
		_, _ = server.Write(message)
	})
	_, err := c.bump("NULL", "NULL")
	require.ErrorIs(t, err, model.ErrOutcomeUnknown)
	c.awaitOnlyReaders()
	c.expectBumpTo(3)
}

func TestACallThatArrivesAfterItsAnswerIsNotApplied(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	answered := make(chan struct{})
	c.strike(func(client, server net.Conn, message []byte) {
		_ = client.(*net.TCPConn).CloseWrite()
		<-answered
		_, _ = server.Write(message)
	})
	_, err := c.bump("NULL", "NULL")
	close(answered)
	require.ErrorIs(t, err, model.ErrOutcomeUnknown)
	c.awaitOnlyReaders()
	c.expectBumpTo(2)
}

func TestACallThatIsMerelySlowToArriveIsAppliedOnce(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	c.strike(func(_, server net.Conn, message []byte) {
		time.Sleep(pg.ArrivalLimit)
		_, _ = server.Write(message)
	})
	c.expectBumpTo(2)
}

func TestAConnectionThatDiedWhileIdleCostsNoCall(t *testing.T) {
	t.Parallel()
	url := stacktest.Database(t)
	c := newCounter(t, url)
	// A firewall that has forgotten a connection ends it only when something is sent.
	require.NoError(t, c.db.Writes.Age(t.Context()))
	c.strike(func(client, _ net.Conn, _ []byte) { _ = client.Close() })
	c.expectBumpTo(2)

	c.db = open(t, url) // The link might be slow to pass on the end of a connection.
	c.expectBumpTo(3)
	c.direct.MustExec(`
		SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'likelock'`)
	c.expectBumpTo(4)
}
