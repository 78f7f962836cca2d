package transfer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestVerifyFindsEachDifferenceAndRepairsItOnlyIfAsked(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		board, comment := apptest.Board("1"), apptest.Comment("7")
		for _, target := range []apptest.Target{board, comment, apptest.Board("sound")} {
			server.Like(target, "ann")
			server.Like(target, "bob")
		}
		assert.Equal(t, "boards: 2, comments: 1, likes: 6, differences: 0, repaired: 0\n", run(t, stores, "verify"))

		stores.DB(t).MustExec(`UPDATE likelock.stored_targets SET counts = '{"like":9}' WHERE id = '1'`)
		stores.DB(t).MustExec(`DELETE FROM likelock.stored_reactions WHERE kind = 'comment' AND member_id = 'ann'`)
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

func TestVerifyOfOneTargetLeavesTheOthersAlone(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		for _, id := range []string{"a:1", "b", "c"} {
			server.Like(apptest.Board(id), "ann")
		}
		run(t, stores, "verify")
		stores.DB(t).MustExec(`UPDATE likelock.stored_targets SET counts = '{"like":9}' WHERE id <> 'b'`)

		const summary = "boards: 1, comments: 0, likes: 1, differences: "
		const difference = `board "a:1": like_count is 9, but its likes number 1` + "\n" + summary
		assert.Equal(t, summary+"0, repaired: 0\n", run(t, stores, "verify", "board:b"))
		result := stores.Command(t, "verify", "board:a:1")
		assert.Equal(t, 1, result.Status)
		assert.Equal(t, difference+"1, repaired: 0\n", result.Stdout)
		assert.Equal(t, difference+"1, repaired: 1\n", run(t, stores, "verify", "--repair", "board:a:1"))
		assert.Contains(t, stores.Command(t, "verify").Stdout, "likes: 3, differences: 1,")

		result = stores.Command(t, "verify", "board:absent")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "absent")
		assert.Equal(t, 2, stores.Command(t, "verify", "15").Status)
	})
}

func TestVerifyCoversOtherReactions(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		run(t, stores, "import", "backup", secondFormat)
		assert.Equal(t, "other targets: 2, other reactions: 6\nboards: 1, comments: 1, likes: 2, differences: 0, repaired: 0\n", run(t, stores, "verify"))
		db := stores.DB(t)
		addUncounted := func(id, reaction string) {
			db.MustExec(`
				INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
				SELECT key, shard, kind, $2, 'bob', now() FROM likelock.stored_targets WHERE id = $1`, id, reaction)
		}
		addUncounted("5", "down")
		db.MustExec(`UPDATE likelock.stored_targets SET counts = counts || '{"love":7,"wow":1}' WHERE kind = 'board'`)
		var key string
		require.NoError(t, db.Get(&key, `DELETE FROM likelock.stored_targets WHERE id = '6' RETURNING key`))
		differences := `answer "5": the count of "down" is 0, but its "down" reactions number 1
answer "5": members with more than one reaction of a group number 1, such as "bob"
board "15": the count of "love" is 7, but its "love" reactions number 1
board "15": the count of "wow" is 1, but its "wow" reactions number 0
the answer with the key ` + key + ` does not exist, but its reactions number 2
other targets: 1, other reactions: 5
boards: 1, comments: 1, likes: 2, differences: 5, repaired: `
		result := stores.Command(t, "verify")
		assert.Equal(t, 1, result.Status)
		assert.Equal(t, differences+"0\n", result.Stdout)
		assert.Equal(t, differences+"5\n", run(t, stores, "verify", "--repair"))
		run(t, stores, "verify")
		assert.Equal(t, target{Reactions: map[string]int{"bookmark": 1, "down": 1, "up": 1}, Mine: []string{"down"}},
			read(server.As("bob"), "answer/5").reactions())

		addUncounted("5", "like")
		result = stores.Command(t, "verify", "--repair")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stdout, `answer "5": its "like" reactions number 1, but its kind does not define them`)
		assert.Contains(t, result.Stderr, "PUT /kinds/")
	})
}
