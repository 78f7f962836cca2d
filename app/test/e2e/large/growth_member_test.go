//go:build slow

package large_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// twoPages reads the first two pages of a list.
func twoPages(t *testing.T, c apptest.Client, path string) func() {
	return func() {
		first := apptest.ReadPage[any](c, "/api/v1"+path, "")
		require.Len(t, apptest.ReadPage[any](c, "/api/v1"+path, first.NextCursor).Items, 50, path)
	}
}

func TestAPageOfAMembersListReadsNoMoreForMoreLikes(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	server.Do("PUT", "/api/v1/kinds/photo", `{"reactions":{"love":{},"rare":{}}}`).Expect(201)
	// The statistics date from before the member's first like, and all the likes have one time, as an import may give them.
	m.db.MustExec(`
		INSERT INTO likelock.board_likes SELECT 'other', n FROM generate_series(1, 5000) n;
		INSERT INTO likelock.other_reactions SELECT 'photo', n, 'rare', 'ann', '2001-01-01' FROM generate_series(1, 101) n;
		ANALYZE`)
	assertFlat(t, 5000, func(from, to int) map[string]int {
		m.db.MustExec(fmt.Sprintf(`
			INSERT INTO likelock.board_likes SELECT n, 'ann', '2020-01-01' FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.comment_likes SELECT n, 'ann', '2020-01-01' FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.other_reactions SELECT 'photo', n, 'love', 'ann', '2020-01-01' FROM generate_series(%[1]d, %[2]d) n`, from, to))
		pages := map[string]int{}
		for _, list := range []string{"likes", "likes?kind=board", "reactions", "reactions?reaction=rare"} {
			pages[list] = m.pages("member_id = ", twoPages(t, server.Client, "/members/ann/"+list))
		}
		return pages
	})
}
