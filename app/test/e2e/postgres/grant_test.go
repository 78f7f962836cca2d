//go:build slow

package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// restrictedSite gives the stores of a database that allows nothing but grants, for each user.
func restrictedSite(t *testing.T, grants string) func(user string) apptest.Stores {
	t.Helper()
	postgres, redis := stacktest.Postgres(t, "fsync=off"), stacktest.Redis(t)
	as := func(user string) apptest.Stores {
		return apptest.Stores{DatabaseURL: strings.Replace(postgres.DatabaseURL("site"), "likelock@", user+"@", 1), RedisURL: redis.URL()}
	}
	apptest.Stores{DatabaseURL: postgres.URL()}.DB(t).MustExec(`CREATE DATABASE site`)
	as("likelock").DB(t).MustExec(`
		CREATE USER likelock_owner; CREATE USER likelock_server;
		REVOKE ALL ON DATABASE site FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;
		ALTER DEFAULT PRIVILEGES FOR ROLE likelock_owner, likelock_server REVOKE ALL ON FUNCTIONS FROM PUBLIC;` + grants)
	return as
}

func TestTheDocumentedGrantsAreEnough(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../../docs/postgresql.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 2)

	for i, owner := range []string{"likelock_server", "likelock_owner"} {
		t.Run("owned by "+owner, func(t *testing.T) {
			t.Parallel()
			as := restrictedSite(t, blocks[i][1])
			stores := as("likelock_server")
			run := func(stores apptest.Stores, args ...string) {
				result := stores.Command(t, args...)
				require.Zero(t, result.Status, "%s: %s", args, result.Stderr)
			}
			run(as(owner), "migrate")

			for _, mode := range []string{"buffered", "durable"} {
				server := apptest.Serve(t, stores, "--like-mode="+mode, "--view-mode="+mode, "--flush-interval=20ms")
				useEverything(t, server)
				run(stores, "verify", "--repair")
				run(stores, "export")
				server.Delete(board)
				result := server.Stop()
				assert.Zero(t, result.Status)
				assert.NotContains(t, result.Stderr, "permission denied")
			}
			table := filepath.Join(t.TempDir(), "likes.csv")
			require.NoError(t, os.WriteFile(table, []byte("board_id,member_id\n15,ann\n"), 0o600))
			run(stores, "import", "board-likes", table)

			// What a later migration adds is covered too.
			as(owner).DB(t).MustExec(`
				CREATE TABLE likelock.later (id serial);
				CREATE VIEW likelock.later_view AS SELECT id FROM likelock.later;
				CREATE FUNCTION likelock.later_count() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM likelock.later_view'`)
			stores.DB(t).MustExec(`INSERT INTO likelock.later DEFAULT VALUES; SELECT likelock.later_count()`)

			server := apptest.Serve(t, stores)
			as("likelock").DB(t).MustExec(`REVOKE INSERT ON likelock.stored_reactions FROM likelock_server`)
			server.Get("/readyz").Problem(503, "store_unavailable")
		})
	}
}

func useEverything(t *testing.T, server *apptest.Server) {
	t.Helper()
	server.Get("/readyz").Expect(200)
	comment := server.CreateOn(server.Create(board), apptest.Comment("7"))
	for _, target := range []apptest.Target{board, comment} {
		for _, member := range []string{"ann", "bob", "eve"} {
			server.Like(target, member)
		}
		assert.Equal(t, 2, server.Unlike(target, "eve").LikeCount)
	}
	assert.Equal(t, 1, server.View(board).ViewCount)
	server.Do("POST", "/api/v1/searches", map[string]string{"keyword": "go"}).Expect(200)
	server.Do("DELETE", "/api/v1/members/bob", nil).Expect(204)
	assert.Len(t, apptest.ReadAll[map[string]any](server.Client, board.Path("/likes")), 1)
	assert.Len(t, apptest.ReadAll[apptest.Counts](server.Client, "/api/v1/boards"), 1)
	server.Get("/api/v1/rankings/searches").Expect(200)
	server.Do("PUT", "/api/v1/searches/blocklist?keyword=spam", nil).Expect(204)
	server.Do("DELETE", "/api/v1/searches?keyword=go", nil).Expect(204)
}
