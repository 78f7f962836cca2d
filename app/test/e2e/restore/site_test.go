//go:build slow

package restore_test

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// copyOf gives the stores with a copy of their database, to which nobody may be connected.
func copyOf(t *testing.T, stores apptest.Stores) apptest.Stores {
	name := func(databaseURL string) string {
		parsed, err := url.Parse(databaseURL)
		require.NoError(t, err)
		return path.Base(parsed.Path)
	}
	admin, source := apptest.Stores{DatabaseURL: stacktest.Database(t)}.DB(t), name(stores.DatabaseURL)
	stores.DatabaseURL = stacktest.Database(t)
	admin.MustExec(`DROP DATABASE ` + name(stores.DatabaseURL))
	admin.MustExec(`CREATE DATABASE ` + name(stores.DatabaseURL) + ` TEMPLATE ` + source)
	return stores
}

func newStores(t *testing.T) apptest.Stores {
	return apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: stacktest.Redis(t).URL()}
}

func TestASecondSiteOnTheSamePrefixIsRefused(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"empty", "a copy"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			stores := newStores(t)
			production := apptest.Serve(t, stores, buffered...)
			board := production.Create(apptest.Board("15"))
			staging, flags := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: stores.RedisURL}, []string(nil)
			if database == "a copy" {
				production.Stop()
				staging, flags = copyOf(t, stores), buffered[:2]
				production.Restart()
			}
			add(production, board, 0, 40)

			binary := apptest.Build(t)
			binary.Env = staging.Env()
			second := binary.Start(t, append([]string{"serve", "--listen=127.0.0.1:0", "--api-key=k"}, flags...)...)
			require.NotEqual(t, "msg=listening", second.Await(`msg=listening|servers of another database.*--redis-prefix`)[0])
			assert.Equal(t, 1, second.Wait().Status)

			assert.Zero(t, production.Stop().Status)
			assert.Equal(t, [3]int{40, 40, 40}, stored(stores.DB(t), board))
		})
	}
}

func TestASecondSiteWithItsOwnPrefixStarts(t *testing.T) {
	t.Parallel()
	stores := newStores(t)
	first := apptest.Serve(t, stores)
	search(first, "coffee")
	stores.DatabaseURL = stacktest.Database(t)
	second := apptest.Serve(t, stores, "--redis-prefix=staging")
	assert.Empty(t, ranking(second))
	assert.NotContains(t, first.Stderr()+second.Stderr(), "site")
}

func TestASiteStartsOnAnotherDatabaseOnceItsServersAreKilled(t *testing.T) {
	t.Parallel()
	stores := newStores(t)
	server := apptest.Serve(t, stores, buffered...)
	board := server.Create(apptest.Board("15"))
	add(server, board, 0, 5)
	server.Kill()

	moved := copyOf(t, stores)
	assert.Zero(t, apptest.Serve(t, moved, buffered...).Stop().Status)
	assert.Equal(t, [3]int{5, 5, 5}, stored(moved.DB(t), board))
}

func TestASecondSiteOnTheSameDatabaseIsWarned(t *testing.T) {
	t.Parallel()
	stores := newStores(t)
	first := apptest.Serve(t, stores)
	assert.NotContains(t, first.Stderr(), "database of its own")

	bySchema := apptest.Stores{DatabaseURL: stores.DatabaseURL + "&search_path=staging", RedisURL: stores.RedisURL}
	assert.Regexp(t, `level=WARN.*database of its own.*search_path=staging`, apptest.Serve(t, bySchema).Stderr())
	assert.Regexp(t, `level=WARN.*--redis-prefix.*database of its own`, apptest.Serve(t, stores, "--redis-prefix=staging").Stderr())
}

func TestASecondSiteLeavesTheWritesOfAKilledOneAlone(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"durable": buffered[2:], "buffered": buffered} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stores := newStores(t)
			server := apptest.Serve(t, stores, flags...)
			board := server.Create(apptest.Board("15"))
			add(server, board, 0, 5)
			server.Kill()

			other := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: stores.RedisURL}
			refused := other.Command(t, "serve", "--listen=127.0.0.1:0", "--api-key=k")
			assert.Equal(t, 1, refused.Status)
			assert.Regexp(t, `writes of another site.*flush them.*discard them`, refused.Stderr)
			assert.NotContains(t, other.Command(t, "export").Stdout, "coffee", "a command took them")

			assert.Zero(t, apptest.Serve(t, stores, flags...).Stop().Status)
			assert.Equal(t, [3]int{5, 5, 5}, stored(stores.DB(t), board))
			assert.Empty(t, ranking(apptest.Serve(t, other)), "with nothing waiting, the prefix is free")
		})
	}
}

func TestADatabaseFromABackupTakesTheWritesOfItsSite(t *testing.T) {
	t.Parallel()
	stores := newStores(t)
	server := apptest.Serve(t, stores, buffered[2:]...)
	board := server.Create(apptest.Board("15"))
	add(server, board, 0, 2)
	backup := filepath.Join(t.TempDir(), "backup.jsonl")
	require.NoError(t, os.WriteFile(backup, []byte(stores.Command(t, "export").Stdout), 0o600))
	search(server, "coffee")
	server.Kill()

	moved := apptest.Stores{DatabaseURL: stacktest.Database(t)}
	restored := moved.Command(t, "import", "backup", backup)
	require.Zero(t, restored.Status, restored.Stderr)
	moved.RedisURL = stores.RedisURL
	assert.Zero(t, apptest.Serve(t, moved).Stop().Status)
	assert.Equal(t, [3]int{2, 2, 3}, stored(moved.DB(t), board))
}
