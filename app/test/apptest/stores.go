package apptest

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

// Stores is the database and the Redis that a test's servers share. A test that
// breaks a store starts that one itself, and puts its URL here:
//
//	redis := stacktest.Redis(t)
//	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
type Stores struct {
	DatabaseURL, RedisURL string

	redis redis.UniversalClient // set for Sentinel and Cluster
}

// NewStores gives a new database and an empty Redis. The database is migrated under RunMigrated, and
// otherwise empty. LIKELOCK_TEST_TOPOLOGY may list, with commas: cluster or sentinel, pgbouncer, and partitioned,
// which migrates every database but those of NewEmptyStores.
func NewStores(tb testing.TB) Stores {
	tb.Helper()
	if slices.Contains(topologies(), "partitioned") {
		return newStores(tb, copyOf(tb, &partitioned))
	}
	return newStores(tb, newDatabase(tb))
}

// NewEmptyStores is NewStores for a test whose point is that the database has no schema yet.
func NewEmptyStores(tb testing.TB) Stores {
	tb.Helper()
	return newStores(tb, stacktest.Database(tb))
}

func topologies() []string { return strings.Split(os.Getenv("LIKELOCK_TEST_TOPOLOGY"), ",") }

func newStores(tb testing.TB, databaseURL string) Stores {
	tb.Helper()
	stores := Stores{DatabaseURL: databaseURL}
	for _, topology := range topologies() {
		switch topology {
		case "", "partitioned":
		case "cluster":
			set := stacktest.Cluster(tb)
			stores.RedisURL, stores.redis = set.URL(), set.Client(tb)
		case "sentinel":
			set := stacktest.Sentinel(tb)
			stores.RedisURL, stores.redis = set.URL(), set.Client(tb)
		case "pgbouncer":
			stores.DatabaseURL = stacktest.PgBouncer(tb, stores.DatabaseURL)
		default:
			tb.Fatalf("LIKELOCK_TEST_TOPOLOGY: %q is not cluster, sentinel, pgbouncer or partitioned", topology)
		}
	}
	if stores.RedisURL == "" {
		stores.RedisURL = stacktest.Redis(tb).URL()
	}
	return stores
}

// Env names the stores as LIKELOCK_ variables.
func (s Stores) Env() []string {
	return []string{"LIKELOCK_DATABASE_URL=" + s.DatabaseURL, "LIKELOCK_REDIS_URL=" + s.RedisURL}
}

// Command runs a command of likelock on these stores, to its end.
func (s Stores) Command(tb testing.TB, args ...string) Result {
	tb.Helper()
	binary := Build(tb)
	binary.Env = s.Env()
	return binary.Start(tb, args...).Wait()
}

// DB connects to the database, as another program would, until the test ends.
func (s Stores) DB(tb testing.TB) *sqlx.DB {
	tb.Helper()
	// One round trip per statement, so that PgBouncer cannot part its halves.
	db, err := sqlx.Open("postgres", s.DatabaseURL+"&binary_parameters=yes")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Number is the result of a query, or -1 if it fails, so that a test can poll with it.
func Number(db *sqlx.DB, query string) int {
	n := -1
	_ = db.Get(&n, query) // The caller's comparison fails.
	return n
}

// Redis connects to Redis, as another program would. Do not close the client.
func (s Stores) Redis(tb testing.TB) redis.UniversalClient {
	tb.Helper()
	if s.redis != nil {
		return s.redis
	}
	options, err := redis.ParseURL(s.RedisURL)
	require.NoError(tb, err)
	client := redis.NewClient(options)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

// HoldLock takes a target's lock as another program would, with stock redsync.
// Its release fails the test if the lock was taken away meanwhile.
func HoldLock(t *testing.T, s Stores, target Target) (release func()) {
	t.Helper()
	mutex := redsync.New(goredis.NewPool(s.Redis(t))).NewMutex(
		"likelock:lock:{"+target.Kind+":"+target.ID+"}", redsync.WithExpiry(5*time.Minute), redsync.WithTries(400))
	require.NoError(t, mutex.LockContext(t.Context()))
	return func() {
		held, err := mutex.UnlockContext(t.Context())
		require.NoError(t, err)
		require.True(t, held, "the holder lost its lock")
	}
}
