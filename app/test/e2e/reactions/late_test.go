//go:build slow

package reactions_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestALateWriteDoesNotCreateADeletedTargetAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /kinds/photo").Expect(201)
		makeChain(one, "board:1", "comment:1", "photo:1")
		two.View(apptest.Board("1"))
		one.Delete(apptest.Board("1"))
		one.Delete(apptest.Board("never"))

		for _, target := range []string{"board:1", "comment:1", "photo:1", "board:never"} {
			for _, caller := range []apptest.Client{two.As("ann"), asMember(t, two, "ann")} {
				call(caller, "POST "+pathOf(target)+"/views").Problem(404, "target_not_found")
				like(caller, target).Problem(404, "target_not_found")
			}
		}
		call(two, "POST /boards/1/views").Problem(404, "board_not_found")
		batch := call(two, "POST /batch", `{"writes":[{"action":"view","target":"board:1"},{"action":"view","target":"board:2"}]}`)
		assert.Equal(t, 1, strings.Count(string(batch.Expect(200).Body), "target_not_found"), batch)
		assert.Equal(t, []string{"2"}, column(one, "/boards?", "id"))

		assert.Equal(t, 1, two.View(one.Create(apptest.Board("1"))).ViewCount)

		binary := apptest.Build(t)
		binary.Env, binary.Stdin = stores.Env(), strings.NewReader("comment_id,member_id\n1,bob\n")
		result := binary.Start(t, "import", "comment-likes", "-").Wait()
		require.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, 2, two.Like(apptest.Comment("1"), "ann").LikeCount)

		db := stores.DB(t)
		db.MustExec(`UPDATE likelock.deleted_targets SET deleted_at = now() - interval '719 hours'`)
		call(two, "POST /boards/never/views").Problem(404, "board_not_found")
		db.MustExec(`UPDATE likelock.deleted_targets SET deleted_at = now() - interval '721 hours'`)
		assert.Equal(t, 1, two.View(apptest.Board("never")).ViewCount)
	}, "--auto-create")
}

// Whether a view counts as before the delete or as after it, no target is left.
func TestAViewThatMeetsADeleteLeavesNoTarget(t *testing.T) {
	inBothModes(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		for round := range 40 {
			board := apptest.Board(fmt.Sprint(round))
			if round%2 == 0 {
				one.Create(board)
			}
			apptest.Concurrently(2, 2, func(i int) bool {
				if i == 0 {
					one.Delete(board)
					return true
				}
				return assert.Contains(t, []int{200, 404}, two.Do("POST", board.Path("/views"), nil).Status)
			})
		}
		assert.Empty(t, column(one, "/boards?", "id"))
	}, "--auto-create")
}
