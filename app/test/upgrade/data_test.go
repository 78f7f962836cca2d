//go:build upgrade

package upgrade

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestEverythingReadsTheSameAfterTheUpgrade(t *testing.T) {
	eachReleaseAndMode(t, func(t *testing.T, from version, mode string) {
		stores := apptest.NewStores(t)
		old := fill(t, from, stores, mode)
		want, checkCursors := readContents(t, from, old.Client, stores), holdCursors(t, from, old.Client)
		old.Kill()

		current := apptest.Serve(t, stores, serveFlags(mode, "1s")...)
		awaitContents(t, want, from, current.Client, stores)
		checkCursors(current.Client)
		if from.format >= 2 {
			current.As("troll").Do(http.MethodPut, "/api/v1/targets/reply/7/reactions/up", nil).Problem(http.StatusForbidden, "member_banned")
			current.As("cy").Do(http.MethodPut, "/api/v1/targets/reply/locked/reactions/up", nil).Problem(http.StatusConflict, "target_locked")
		}

		require.Zero(t, current.Stop().Status)
		require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
		current.Restart()
		awaitContents(t, want, from, current.Client, stores)
		run(t, apptest.Build(t), stores, "verify")
	})
}

func TestAReleasesBackupIsRestoredWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		stores, empty, current := apptest.NewStores(t), apptest.NewStores(t), apptest.Build(t)
		want := readContents(t, from, fill(t, from, stores, "durable").Client, stores)
		current.Stdin = strings.NewReader(run(t, from.binary(t), stores, "export"))
		run(t, current, empty, "import", "backup", "-")

		awaitContents(t, want, from, apptest.Serve(t, empty).Client, empty)
		run(t, apptest.Build(t), empty, "verify")
	})
}

func TestWhatAKilledServerLeftInRedisIsSaved(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		for _, modes := range [][2]string{{"durable", "durable"}, {"buffered", "buffered"}, {"buffered", "durable"}} {
			t.Run(modes[0]+" to "+modes[1], func(t *testing.T) {
				t.Parallel()
				upgradeWithWritesUnflushed(t, from, modes[0], modes[1])
			})
		}
	})
}

func upgradeWithWritesUnflushed(t *testing.T, from version, oldMode, newMode string) {
	stores := apptest.NewStores(t)
	old := fill(t, from, stores, oldMode)
	var cursor string
	if from.format >= 2 {
		_, cursor = old.Changes("")
	}
	began := time.Now()
	old.Unlike(board, "bob")
	for _, name := range []string{"cy", "di"} {
		old.Like(board, name)
		old.Like(comment, name)
		old.As(name).View(board)
		search(old.As(name), "coffee")
	}
	old.Kill()
	killed := time.Now()

	want := saved{BoardLikes: "ann cy di 김하나", CommentLikes: 5, Views: 5}
	unflushed := saved{BoardLikes: "ann bob 김하나", CommentLikes: 3, Views: 3}
	if oldMode == "durable" {
		unflushed = want
	}
	require.Equal(t, unflushed, readSaved(t, stores), "the last writes must be in Redis alone")
	var searches int
	require.NoError(t, stores.DB(t).Get(&searches, `SELECT count FROM likelock.searches WHERE keyword = 'coffee'`))
	require.Equal(t, 3, searches, "the last searches must be in Redis alone")

	run(t, apptest.Build(t), stores, "migrate")
	current := apptest.Serve(t, stores, serveFlags(newMode, "24h")...)
	assert.Equal(t, apptest.LikeState{LikeCount: 4}, current.Liked(board, "bob"))
	assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 5}, current.Like(comment, "cy"))
	assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: 4, ViewCount: 5}, current.Read(board))
	assert.False(t, search(current.As("cy"), "coffee"), "the search window is still open")
	assert.Equal(t, []item{{Keyword: "coffee", Count: 5}}, apptest.ReadAll[item](current.Client, "/api/v1/rankings/searches"))

	// PostgreSQL alone then has all of it.
	require.Zero(t, current.Stop().Status)
	assert.Equal(t, want, readSaved(t, stores))
	require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
	current.Restart()
	assert.Equal(t, 5, searchCount(current.Client, "coffee"))
	var likedAt time.Time
	require.NoError(t, stores.DB(t).Get(&likedAt, `SELECT liked_at FROM likelock.board_likes WHERE member_id = 'di'`))
	assert.WithinRange(t, likedAt, began, killed)
	await(t, func(c *assert.CollectT) {
		assert.Contains(c, targetRanking(current.Client, "window=1h"), item{Kind: "board", ID: board.ID, Count: 4})
		assert.Contains(c, targetRanking(current.Client, "window=all&by=views"), item{Kind: "board", ID: board.ID, Count: 5})
	})
	if from.format >= 2 {
		changes, _ := current.Changes(cursor)
		assert.ElementsMatch(t, []string{
			"reaction_removed board bob", "reaction_added board cy", "reaction_added board di",
			"reaction_added comment cy", "reaction_added comment di",
		}, describe(changes))
	}
	run(t, apptest.Build(t), stores, "verify")
}

// saved is what PostgreSQL has of board and comment.
type saved struct {
	BoardLikes          string
	CommentLikes, Views int
}

func readSaved(t *testing.T, stores apptest.Stores) (s saved) {
	t.Helper()
	require.NoError(t, stores.DB(t).QueryRowContext(t.Context(), `SELECT
		(SELECT string_agg(member_id, ' ' ORDER BY member_id) FROM likelock.board_likes WHERE board_id = $1),
		(SELECT like_count FROM likelock.comments WHERE id = $2),
		(SELECT view_count FROM likelock.boards WHERE id = $1)`, board.ID, comment.ID,
	).Scan(&s.BoardLikes, &s.CommentLikes, &s.Views))
	return s
}
