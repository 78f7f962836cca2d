package transfer_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// firstFormat is a backup that every release must restore. It is never edited.
const firstFormat = "testdata/backup-1.jsonl"

func TestABackupInTheFirstFormatIsRestoredWhole(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	run(t, stores, "import", "backup", firstFormat)
	want, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	assert.Equal(t, string(want), run(t, stores, "export"))

	server := apptest.Serve(t, stores)
	assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 2}, server.Like(apptest.Board("15"), "김하나"))
	assert.JSONEq(t, `{"window":"all","items":[{"rank":1,"keyword":"coffee","count":8000}]}`,
		string(server.Get("/api/v1/rankings/searches?window=all").Body))
}

func TestABackupHoldsWhatWasPendingAndComesBackTheSame(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		board := server.Create(apptest.Board(`a/b "c" \N 👍`))
		server.Like(board, "ann")
		server.Like(server.CreateOn(board, apptest.Comment("NULL")), "<bob>")
		server.View(board)
		server.Do("POST", "/api/v1/searches", map[string]string{"keyword": `50% \ off`}).Expect(200)
		server.Do("PUT", "/api/v1/searches/blocklist?keyword=spam", nil).Expect(204)
		backup := run(t, stores, "export")
		assert.Contains(t, backup, `{"type":"end","records":8}`)

		empty, piped := apptest.NewStores(t), apptest.Build(t)
		piped.Env, piped.Stdin = empty.Env(), strings.NewReader(backup)
		result := piped.Start(t, "import", "backup", "-").Wait()
		require.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, backup, run(t, empty, "export"))

		result = stores.Command(t, "import", "backup", firstFormat)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "needs an empty store")
		assert.Equal(t, backup, run(t, stores, "export"))
	})
}

func TestABackupThatContradictsItselfRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	result := stores.Command(t, "import", "backup", save(t, strings.Replace(string(whole), "김하나", "ann", 1)))
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "the backup is damaged")
	assert.Contains(t, run(t, stores, "export"), `"records":0`)
}

func TestVerifyFindsEachDifferenceAndRepairsItOnlyIfAsked(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		board, comment := apptest.Board("1"), apptest.Comment("7")
		for _, target := range []apptest.Target{board, comment, apptest.Board("sound")} {
			server.Like(target, "ann")
			server.Like(target, "bob")
		}
		assert.Equal(t, "boards: 2, comments: 1, likes: 6, differences: 0, repaired: 0\n", run(t, stores, "verify"))

		stores.DB(t).MustExec(`UPDATE likelock.boards SET like_count = 9 WHERE id = '1'`)
		stores.DB(t).MustExec(`DELETE FROM likelock.comment_likes WHERE member_id = 'ann'`)
		for range 2 {
			result := stores.Command(t, "verify")
			assert.Equal(t, 1, result.Status)
			assert.Contains(t, result.Stdout, `board "1": like_count is 9, but its likes number 2`)
			assert.Contains(t, result.Stdout, `comment "7": like_count is 2, but its likes number 1`)
		}
		assert.Contains(t, run(t, stores, "verify", "--repair"), "differences: 2, repaired: 2")
		assert.Equal(t, 3, server.Like(board, "cy").LikeCount)
		assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 2}, server.Like(comment, "ann"))
		run(t, stores, "verify")
	})
}
