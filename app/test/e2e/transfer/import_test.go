package transfer_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAnImportCountsEachLikeOnceWithItsEarliestTime(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		for _, kind := range []string{"board", "comment"} {
			known, fresh := apptest.Target{Kind: kind, ID: "1"}, apptest.Target{Kind: kind, ID: "2"}
			server.Like(known, "ann")
			args := []string{"import", kind + "-likes", "--column=member_id=user_id", "--timezone=Asia/Seoul", save(t, kind+`_id,user_id,liked_at
				1,ann,2024-06-08 09:00
				1,bob,2024-06-10 09:00
				2,bob,
				1,bob,2024-06-09 09:00`)}
			assert.Equal(t, "rows: 4, duplicates: 1, likes: 3, "+kind+"s: 2, new: 2\n", run(t, stores, args...))
			backup := run(t, stores, "export")
			assert.Contains(t, run(t, stores, args...), "new: 0")
			assert.Equal(t, backup, run(t, stores, "export"), "a second import changed something")

			assert.Equal(t, []like{{"bob", "2024-06-09T00:00:00Z"}, {"ann", "2024-06-08T00:00:00Z"}},
				apptest.ReadAll[like](server.Client, known.Path("/likes")))
			assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 2}, server.Like(known, "bob"))
			assert.Equal(t, 1, server.Read(fresh).LikeCount)
		}
		run(t, stores, "verify")
	})
}

func TestViewCountsOnlyRiseAndCommentsFindTheirBoards(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		for range 3 {
			server.View(apptest.Board("busy"))
			server.View(apptest.Board("quiet"))
		}
		run(t, stores, "import", "boards", save(t, "id,view_count\nbusy,2\nquiet,\"1,000\"\nnew,\n"))
		for id, views := range map[string]int{"busy": 4, "quiet": 1001, "new": 1} {
			assert.Equal(t, views, server.View(apptest.Board(id)).ViewCount, id)
		}

		server.Like(apptest.Comment("7"), "ann")
		run(t, stores, "import", "comments", save(t, "id,board_id\n7,other\n8,NULL\n"))
		assert.Equal(t, apptest.Counts{ID: "7", BoardID: "other", LikeCount: 1}, server.Read(apptest.Comment("7")))
		assert.Equal(t, apptest.Counts{ID: "8"}, server.Read(apptest.Comment("8")))
		assert.Contains(t, stores.Command(t, "import", "comments", save(t, "id,board_id\n9,a\n9,b\n")).Stderr, "line 3")
	})
}

func TestABadRowOrADryRunWritesNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	run(t, stores, "migrate")
	empty, good := run(t, stores, "export"), "board_id,member_id\n"+strings.Repeat("1,ann\n", 6000)

	result := stores.Command(t, "import", "board-likes", save(t, good+"1.23E+17,bob\n"))
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `line 6002: board_id: "1.23E\+17" is a number that a spreadsheet`, result.Stderr)
	assert.Contains(t, run(t, stores, "import", "board-likes", "--dry-run", save(t, good)), "nothing written")
	for _, flag := range []string{"--encoding=klingon", "--timezone=Mars", "--date-format=soon", "--column=user=x",
		"--where=score", "--set=user=x", "--set=member_id=", "--format=xml", "--repeated=sum", "--repeated=last"} {
		result := stores.Command(t, "import", "board-likes", flag, save(t, good))
		assert.Equal(t, 2, result.Status, flag)
		assert.Contains(t, result.Stderr, strings.Split(flag, "=")[0])
	}
	assert.Equal(t, empty, run(t, stores, "export"))
}

func TestAnImportBesideLikesOfTheSamePostLosesNone(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		const imported = 12_000 // several transactions
		table := []byte("board_id,member_id\n")
		for i := range imported {
			table = fmt.Appendf(table, "1,%d\n", i)
		}
		// Live members count down from just above the file's, so most are in both.
		board, done, next := apptest.Board("1"), make(chan struct{}), imported+10
		var live sync.WaitGroup
		live.Go(func() {
			for ; next > 0; next-- {
				server.Like(board, strconv.Itoa(next))
				select {
				case <-done:
					if next < imported {
						return
					}
				default:
				}
			}
		})
		result := stores.Command(t, "import", "board-likes", save(t, string(table)))
		close(done)
		live.Wait()
		assert.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, imported+11, server.Read(board).LikeCount)
		assert.Contains(t, run(t, stores, "verify"), "likes: 12011, differences: 0")
	})
}
