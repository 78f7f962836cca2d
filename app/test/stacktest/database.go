package stacktest

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

// parallelTests is how many tests of a package run at once, unless -parallel says otherwise. Go's
// default is one for each core, but these tests mostly wait for other processes.
const parallelTests = "4"

// shared is the PostgreSQL of one test binary. The first Database starts it.
var shared struct {
	dir       string // set by Run
	once      sync.Once
	server    *stack.Postgres
	err       error
	databases atomic.Int64
}

// Run runs a package's tests, and then removes the PostgreSQL that they shared.
// A package that calls Database needs:
//
//	func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }
func Run(m interface{ Run() int }) int {
	err := flag.Set("test.parallel", parallelTests) // The command line is parsed later, and wins.
	if err == nil {
		shared.dir, err = os.MkdirTemp("", "stacktest-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() {
		if shared.server != nil {
			shared.server.Kill()
		}
		_ = os.RemoveAll(shared.dir)
	}()
	return m.Run()
}

// Database gives the URL of a new, empty database on the package's shared
// PostgreSQL, and drops it when the test ends.
func Database(tb testing.TB) string {
	tb.Helper()
	startShared(tb)
	return copyDatabase(tb, "template1")
}

// Template is a database that is filled once for all tests of a package.
type Template struct {
	// Fill writes to the empty database at url, and leaves no connection to it.
	Fill func(url string) error

	once sync.Once
	name string
	err  error
}

// Database gives the URL of a new copy of the template, and drops it when the test ends.
func (t *Template) Database(tb testing.TB) string {
	tb.Helper()
	startShared(tb)
	t.once.Do(func() {
		t.name = newDatabaseName()
		t.err = administer("CREATE DATABASE " + t.name)
		if t.err == nil {
			t.err = t.Fill(shared.server.DatabaseURL(t.name))
		}
	})
	require.NoError(tb, t.err, "fill the template database")
	return copyDatabase(tb, t.name)
}

func startShared(tb testing.TB) {
	tb.Helper()
	require.NotEmpty(tb, shared.dir, "a database needs a TestMain that calls stacktest.Run")
	shared.once.Do(func() {
		// No test crashes this server, so it need not wait for the disk. The planner takes a new
		// table for a large one, and would spend longer compiling a query than running it. Each
		// session would load PL/pgSQL anew, and no database lives long enough to need a vacuum.
		shared.server, shared.err = startPostgres(context.Background(), shared.dir,
			"fsync=off", "full_page_writes=off", "jit=off", "shared_preload_libraries=plpgsql", "autovacuum=off", "max_connections=500")
	})
	require.NoError(tb, shared.err)
}

func newDatabaseName() string { return "test_" + strconv.FormatInt(shared.databases.Add(1), 10) }

func copyDatabase(tb testing.TB, template string) string {
	tb.Helper()
	name := newDatabaseName()
	require.NoError(tb, administer("CREATE DATABASE "+name+" TEMPLATE "+template))
	tb.Cleanup(func() { require.NoError(tb, administer("DROP DATABASE "+name+" WITH (FORCE)")) })
	return shared.server.DatabaseURL(name)
}

// administer keeps no connection, so a check for leaked goroutines finds none of ours.
func administer(statement string) error {
	db, err := sql.Open("postgres", shared.server.URL())
	if err != nil {
		return err
	}
	_, err = db.ExecContext(context.Background(), statement)
	return errors.Join(err, db.Close())
}

// PgBouncer starts a PgBouncer in transaction mode for this test, and gives the
// URL that reaches databaseURL, from Database or Postgres, through it.
func PgBouncer(tb testing.TB, databaseURL string) string {
	tb.Helper()
	direct, err := url.Parse(databaseURL)
	require.NoError(tb, err)
	port, err := strconv.Atoi(direct.Port())
	require.NoError(tb, err)

	bouncer, err := stack.StartPgBouncer(tb.Context(), tb.TempDir(), port)
	require.NoError(tb, err)
	tb.Cleanup(bouncer.Kill)
	return bouncer.DatabaseURL(strings.TrimPrefix(direct.Path, "/"))
}
