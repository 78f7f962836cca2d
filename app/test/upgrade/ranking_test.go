//go:build upgrade

package upgrade

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestWhatTheReleaseStoredIsRankedOnceItHasStopped(t *testing.T) {
	eachMode(t, func(t *testing.T, mode string) {
		stores, flags := apptest.NewStores(t), serveFlags(mode, "20ms")
		old := apptest.BuildRelease(t).Serve(t, stores, flags...)
		stores.DB(t).MustExec(`
			INSERT INTO likelock.boards (id, like_count, view_count) VALUES ('15', 2, 40);
			INSERT INTO likelock.board_likes (board_id, member_id, liked_at) VALUES ('15', 'ann', now() - interval '3 days'), ('15', 'bob', '2020-01-01')`)
		current := apptest.Serve(t, stores, flags...)

		// The release deletes and erases without a word to the rankings.
		again := old.Create(apptest.Board("again"))
		for _, name := range []string{"cy", "di", "erased"} {
			current.Like(again, name)
			old.Like(board, name)
		}
		old.Delete(again)
		old.Like(old.Create(again), "cy")
		old.Do("DELETE", "/api/v1/members/erased", nil).Expect(204)

		binary := apptest.Build(t)
		binary.Env = stores.Env()
		early := binary.Start(t, append([]string{"serve", "--api-key=k", "--listen=127.0.0.1:0", "--webhook-url=" + current.URL,
			"--webhook-secret=whsec_bGlrZWxvY2stdGVzdC1zZWNyZXQtbnVtYmVyLTE="}, flags...)...).Wait()
		assert.Equal(t, 1, early.Status)
		assert.Regexp(t, `--webhook-url: .*release`, early.Stderr)
		require.Zero(t, old.Stop().Status)

		require.EventuallyWithT(t, func(c *assert.CollectT) {
			for query, want := range map[string][]item{
				"window=all":          {{Kind: "board", ID: "15", Count: 4}, {Kind: "board", ID: "again", Count: 1}},
				"window=7d":           {{Kind: "board", ID: "15", Count: 3}, {Kind: "board", ID: "again", Count: 1}},
				"window=1h":           {{Kind: "board", ID: "15", Count: 2}, {Kind: "board", ID: "again", Count: 1}},
				"window=all&by=views": {{Kind: "board", ID: "15", Count: 40}},
				"window=30d&by=views": {},
			} {
				assert.Equal(c, want, apptest.ReadAll[item](current.Client, "/api/v1/rankings/targets?"+query), query)
			}
		}, apptest.Patience, 100*time.Millisecond)
	})
}
