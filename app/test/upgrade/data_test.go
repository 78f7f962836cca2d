//go:build upgrade

package upgrade

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var (
	board   = apptest.Board("15")
	comment = apptest.Comment("7")

	// After fill, each of these lists has several pages.
	lists = []string{
		"/api/v1/boards?limit=1",
		"/api/v1/boards?limit=1&sort=likes",
		"/api/v1/boards?limit=1&sort=views",
		board.Path("/comments?limit=1"),
		board.Path("/comments?limit=1&sort=likes"),
		board.Path("/likes?limit=1"),
		comment.Path("/likes?limit=1"),
		"/api/v1/members/ann/likes?limit=1",
		"/api/v1/members/ann/likes?limit=1&kind=comment",
		"/api/v1/searches/blocklist?limit=1",
	}
)

// fill starts a server of the release, which flushes only when it stops, with
// some of everything that it can store. All of that is in PostgreSQL.
func fill(t *testing.T, stores apptest.Stores, mode string) *apptest.Server {
	t.Helper()
	old := apptest.BuildRelease(t).Serve(t, stores, serveFlags(mode, "24h")...)
	old.Create(board)
	old.CreateOn(board, comment)
	for _, target := range []apptest.Target{
		old.Create(apptest.Board(`a/b "c" \N 👍`)), old.CreateOn(board, apptest.Comment("8")), old.Create(apptest.Comment("alone")),
	} {
		old.Like(target, "ann")
	}
	for _, name := range []string{"ann", "bob", "김하나"} {
		old.Like(board, name)
		old.Like(comment, name)
		old.As(name).View(board)
		search(old.As(name), "coffee")
	}
	for _, text := range []string{"spam", "scam"} {
		search(old.Client, text)
		old.Do(http.MethodPut, "/api/v1/searches/blocklist?keyword="+text, nil).Expect(http.StatusNoContent)
	}
	require.Zero(t, old.Stop().Status)
	old.Restart()
	return old
}

// contents reads every list and ranking.
func contents(t *testing.T, c apptest.Client) map[string][]item {
	t.Helper()
	all := map[string][]item{}
	for _, path := range lists {
		all[path] = apptest.ReadAll[item](c, path)
		require.Greater(t, len(all[path]), 1, path)
	}
	for _, window := range []string{"1h", "24h", "7d", "all"} {
		all[window] = apptest.ReadAll[item](c, "/api/v1/rankings/searches?window="+window)
		require.NotEmpty(t, all[window], window)
	}
	all["alone"] = []item{apptest.JSON[item](c.Get(apptest.Comment("alone").Path("")))}
	all["blocked"] = []item{{Count: searchCount(c, "spam")}}
	return all
}

func TestTheReleasesDatabaseOpensWholeWithAnEmptyRedis(t *testing.T) {
	eachMode(t, func(t *testing.T, mode string) {
		stores := apptest.NewStores(t)
		old := fill(t, stores, mode)
		want := contents(t, old.Client)
		require.Zero(t, old.Stop().Status)
		require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())

		assert.Equal(t, want, contents(t, apptest.Serve(t, stores, serveFlags(mode, "1s")...).Client))
		run(t, apptest.Build(t), stores, "verify")
	})
}

func TestTheReleasesBackupIsRestoredWhole(t *testing.T) {
	t.Parallel()
	stores, empty, current := apptest.NewStores(t), apptest.NewStores(t), apptest.Build(t)
	old := fill(t, stores, "durable")
	current.Stdin = strings.NewReader(run(t, apptest.BuildRelease(t), stores, "export"))
	run(t, current, empty, "import", "backup", "-")

	assert.Equal(t, contents(t, old.Client), contents(t, apptest.Serve(t, empty).Client))
	run(t, apptest.Build(t), empty, "verify")
}

func TestWhatAKilledServerOfTheReleaseLeftInRedisIsSaved(t *testing.T) {
	t.Parallel()
	for _, modes := range [][2]string{{"durable", "durable"}, {"buffered", "buffered"}, {"buffered", "durable"}} {
		t.Run(modes[0]+" to "+modes[1], func(t *testing.T) {
			t.Parallel()
			stores := apptest.NewStores(t)
			old := fill(t, stores, modes[0])
			old.Unlike(board, "bob")
			for _, name := range []string{"cy", "di"} {
				old.Like(board, name)
				old.Like(comment, name)
				old.As(name).View(board)
				search(old.As(name), "coffee")
			}
			old.Kill()
			want := saved{BoardLikes: "ann cy di 김하나", CommentLikes: 5, Views: 5, Searches: 5}
			unflushed := saved{BoardLikes: "ann bob 김하나", CommentLikes: 3, Views: 3, Searches: 3}
			if modes[0] == "durable" {
				unflushed = want
				unflushed.Searches = 3
			}
			require.Equal(t, unflushed, readSaved(t, stores), "the last writes must be in Redis alone")

			current := apptest.Serve(t, stores, serveFlags(modes[1], "24h")...)
			assert.Equal(t, apptest.LikeState{LikeCount: 4}, current.Liked(board, "bob"))
			assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 5}, current.Like(comment, "cy"))
			assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: 4, ViewCount: 5, Liked: true}, current.As("cy").View(board),
				"the view window is still open")
			assert.False(t, search(current.As("cy"), "coffee"), "the search window is still open")
			assert.Equal(t, []item{{Keyword: "coffee", Count: 5}}, apptest.ReadAll[item](current.Client, "/api/v1/rankings/searches"))

			require.Zero(t, current.Stop().Status)
			assert.Equal(t, want, readSaved(t, stores))
			run(t, apptest.Build(t), stores, "verify")
		})
	}
}

// saved is what PostgreSQL has of board, comment and the keyword "coffee".
type saved struct {
	BoardLikes                    string
	CommentLikes, Views, Searches int
}

// readSaved uses the release's tables, which other programs may read.
func readSaved(t *testing.T, stores apptest.Stores) (s saved) {
	t.Helper()
	require.NoError(t, stores.DB(t).QueryRowContext(t.Context(), `SELECT
		(SELECT string_agg(member_id, ' ' ORDER BY member_id) FROM likelock.board_likes WHERE board_id = $1),
		(SELECT like_count FROM likelock.comments WHERE id = $2),
		(SELECT view_count FROM likelock.boards WHERE id = $1),
		(SELECT count FROM likelock.searches WHERE keyword = 'coffee')`, board.ID, comment.ID,
	).Scan(&s.BoardLikes, &s.CommentLikes, &s.Views, &s.Searches))
	return s
}

func TestACursorOfEitherVersionWorksOnTheOther(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	old, current := fill(t, stores, "durable").Client, apptest.Serve(t, stores).Client
	for _, path := range lists {
		want := apptest.ReadAll[item](old, path)
		require.Greater(t, len(want), 1, path)
		for _, pair := range [][2]apptest.Client{{old, current}, {current, old}} {
			cursor := apptest.ReadPage[item](pair[0], path, "").NextCursor
			assert.Equal(t, want[1:2], apptest.ReadPage[item](pair[1], path, cursor).Items, path)
		}
	}
}
