//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTheReleaseServesOnePostBesideThisCode(t *testing.T) {
	eachMode(t, func(t *testing.T, mode string) {
		stores, flags, binary := apptest.NewStores(t), serveFlags(mode, "20ms"), apptest.Build(t)
		old := apptest.BuildRelease(t).Serve(t, stores, flags...)
		old.Create(board)

		// The release takes likes for the whole time that this code migrates.
		total, migrated := 0, false
		binary.Env = stores.Env()
		migration := binary.Start(t, "migrate")
		for !migrated {
			select {
			case <-migration.Done():
				migrated = true
			default:
			}
			old.As(member(total)).View(board)
			search(old.As(member(total)), "coffee")
			total++
			require.Equal(t, total, old.Like(board, member(total-1)).LikeCount)
		}
		require.Zero(t, migration.Wait().Status)

		current := apptest.Serve(t, stores, flags...)
		servers := [2]apptest.Client{old.Client, current.Client}
		total = writeOnBoth(t, servers, total)
		require.Zero(t, old.Stop().Status)
		old.Restart()
		total = writeOnBoth(t, servers, total)

		for i, server := range servers {
			assert.Equal(t, apptest.LikeState{Changed: true, LikeCount: total - i - 1}, server.Unlike(board, member(total-i-1)))
		}
		require.Zero(t, old.Stop().Status)
		require.Zero(t, current.Stop().Status)
		assert.Contains(t, run(t, binary, stores, "verify"), fmt.Sprintf("likes: %d, differences: 0", total-2))
		current.Restart()
		assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: total - 2, ViewCount: total}, current.Read(board))
		assert.Equal(t, total, searchCount(current.Client, "coffee"))
	})
}

// writeOnBoth has new members like, view and search on one server, and repeat
// that on the other. It takes the number of members so far, and gives the new one.
func writeOnBoth(t *testing.T, servers [2]apptest.Client, before int) int {
	t.Helper()
	const members = 300
	counts := apptest.Concurrently(members, 15, func(i int) int {
		name := member(before + i)
		first, second := servers[i%2].As(name), servers[1-i%2].As(name)
		count := first.Like(board, name).LikeCount
		assert.False(t, second.Like(board, name).Changed)
		assert.True(t, first.View(board).Counted)
		assert.False(t, second.View(board).Counted)
		assert.True(t, search(first, "coffee"))
		assert.False(t, search(second, "coffee"))
		return count
	})
	for i, count := range slices.Sorted(slices.Values(counts)) {
		require.Equal(t, before+i+1, count, "the replies' counts, in order")
	}
	total := before + members
	for _, server := range servers {
		assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: total, ViewCount: total}, server.Read(board))
		assert.Equal(t, total, searchCount(server, "coffee"))
	}
	return total
}

// The row lock alone would keep counts exact, so exact counts do not show that both versions use one Redis lock.
func TestBothVersionsWaitForTheSameLockKey(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	for _, binary := range []apptest.Binary{apptest.BuildRelease(t), apptest.Build(t)} {
		server := binary.Serve(t, stores, "--lock-wait=200ms", "--auto-create")
		require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:15}", "another program", apptest.Patience).Err())
		server.As("ann").Do(http.MethodPut, board.Path("/like"), nil).Problem(http.StatusServiceUnavailable, "lock_timeout")
	}
}
