package e2e

import (
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestVersionAndHelpGoToStandardOutput(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"version"}, {"--help"}, {"serve", "--help"}} {
		result := apptest.Command(t, args...)
		assert.Zero(t, result.Status, args)
		assert.NotEmpty(t, result.Stdout, args)
		assert.Empty(t, result.Stderr, args)
	}
}

func TestAWrongCallExitsWithTwoAndNamesTheCause(t *testing.T) {
	t.Parallel()
	nobody := stacktest.Port(t).Addr()
	stores := " --database-url=postgres://" + nobody + "/db --redis-url=redis://" + nobody
	for call, cause := range map[string]string{
		"frobnicate":                         "frobnicate",
		"migrate":                            "--database-url",
		"serve --api-key=k":                  "--database-url",
		"serve" + stores:                     "--api-key",
		"serve --api-key=k --speed" + stores: "--speed",
		"serve --api-key=k --lock-wait=soon" + stores:      "--lock-wait",
		"serve --api-key=k --lock-lease=0s" + stores:       "--lock-lease",
		"serve --api-key=k --without-redis=maybe" + stores: "--without-redis",
	} {
		result := apptest.Command(t, strings.Fields(call)...)
		assert.Equal(t, 2, result.Status, call)
		assert.Contains(t, result.Stderr, cause, call)
		assert.Empty(t, result.Stdout, call)
	}
}

func TestAFailedStartGivesOneLineWithNoPassword(t *testing.T) {
	t.Parallel()
	const password = "s3cr3t"
	stores := apptest.NewStores(t)
	nobody := stacktest.Port(t).Addr()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = busy.Close() })
	guarded := stacktest.Redis(t, "requirepass another")
	noSuchDatabase := strings.NewReplacer("@", ":"+password+"@", "/test_", "/absent_").Replace(stacktest.Database(t))

	for name, test := range map[string]struct{ flags, cause string }{
		"busy port":            {"--listen=" + busy.Addr().String(), "already in use"},
		"no PostgreSQL there":  {"--database-url=postgres://app:" + password + "@" + nobody + "/db", "refused"},
		"no such database":     {"--database-url=" + noSuchDatabase, "absent_"},
		"broken database URL":  {"--database-url=postgres://app:" + password + "%zz@" + nobody + "/db", "(?i)database|postgres"},
		"a MySQL URL":          {"--database-url=mysql://app:" + password + "@" + nobody + "/db", "(?i)database|postgres"},
		"no Redis there":       {"--redis-url=redis://:" + password + "@" + nobody + " --without-redis=refuse", "(?i)redis.*refused"},
		"wrong Redis password": {"--redis-url=redis://:" + password + "@" + guarded.Addr(), "(?i)redis.*password"},
		"broken Redis URL":     {"--redis-url=redis://:" + password + "%zz@" + nobody, "(?i)redis"},
		"an HTTP URL":          {"--redis-url=http://:" + password + "@" + nobody, "(?i)redis"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := apptest.Build(t)
			binary.Env = append(stores.Env(), "LIKELOCK_LISTEN=127.0.0.1:0")
			process := binary.Start(t, strings.Fields("serve --api-key=k "+test.flags)...)
			process.Await(`\n`)
			require.NotContains(t, process.Stderr(), "level=", "it logs instead of failing")

			result := process.Wait()
			assert.Positive(t, result.Status)
			assert.Equal(t, 1, strings.Count(result.Stderr, "\n"))
			assert.Regexp(t, test.cause, result.Stderr)
			assert.NotContains(t, result.Stdout+result.Stderr, password)
		})
	}
}

func TestMigrationsAreSafeAtOnceAndAgain(t *testing.T) {
	t.Parallel()
	stores := apptest.NewEmptyStores(t)
	binary := apptest.Build(t)
	binary.Env = stores.Env()
	var servers, migrations []*apptest.Process
	for range 3 {
		servers = append(servers, binary.Start(t, "serve", "--api-key", apptest.APIKey, "--listen=127.0.0.1:0"))
		migrations = append(migrations, binary.Start(t, "migrate"))
	}
	for _, migration := range migrations {
		assert.Zero(t, migration.Wait().Status)
	}

	board := apptest.NewClient(t, servers[0].AwaitURL()).Create(unknown("board"))
	for i, server := range servers {
		assert.Equal(t, i+1, apptest.NewClient(t, server.AwaitURL()).Like(board, member(i)).LikeCount)
		assert.Zero(t, stores.Command(t, "migrate").Status)
	}
}

func TestVariablesSetFlagsAndFlagsOverruleThem(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	binary := apptest.Build(t)
	binary.Env = []string{"LIKELOCK_API_KEY=old-key,new-key", "LIKELOCK_AUTO_CREATE=true", "LIKELOCK_REDIS_PREFIX=other"}
	server := binary.Serve(t, stores)
	board := unknown("board")

	apptest.HoldLock(t, stores, board) // under the default prefix, so it is not this server's lock
	assert.Equal(t, 1, server.Bearer("old-key").Like(board, "ann").LikeCount)
	assert.Equal(t, 2, server.Bearer("new-key").Like(board, "bob").LikeCount)
	server.Bearer("old-key,new-key").Get(board.Path("")).Problem(401, "unauthenticated")

	rotated := binary.Serve(t, stores, "--api-key=new-key")
	rotated.Bearer("new-key").Read(board)
	rotated.Bearer("old-key").Get(board.Path("")).Problem(401, "unauthenticated")
}

func TestSIGTERMLetsARequestInFlightFinish(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--lock-wait=50s")
	board := server.Create(unknown("board"))
	release := holdRow(t, stores, board)
	inFlight := inBackground(func() apptest.LikeState { return server.Like(board, "ann") })
	db := stores.DB(t)
	apptest.Until(t, "the like waits for the row", func() (waits bool) {
		assert.NoError(t, db.Get(&waits,
			"SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')"))
		return waits
	})

	server.Signal(syscall.SIGTERM)
	apptest.Until(t, "the server takes no new request", func() bool { return server.Get("/healthz").Status != http.StatusOK })
	release()
	assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 1}, <-inFlight)
	assert.Zero(t, server.Wait().Status)

	server.Restart()
	assert.Equal(t, 1, server.Read(board).LikeCount)
}
