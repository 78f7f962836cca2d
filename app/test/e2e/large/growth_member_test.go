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
	giveLikes(m.db, apptest.Board("other"), 5000)
	apptest.Fill(m.db, `
		SELECT 'photo' AS kind, generate_series(1, 101) AS id, 'rare' AS reaction, 'ann' AS member_id, '2001-01-01' AS reacted_at`)
	m.db.MustExec(`ANALYZE`)
	assertFlat(t, 5000, func(from, to int) map[string]int {
		apptest.Fill(m.db, fmt.Sprintf(`
			SELECT *, 'ann' AS member_id, '2020-01-01' AS reacted_at FROM generate_series(%d, %d) id,
				(VALUES ('board', 'like'), ('comment', 'like'), ('photo', 'love')) AS each(kind, reaction)`, from, to))
		pages := map[string]int{}
		for _, list := range []string{"likes", "likes?kind=board", "reactions", "reactions?reaction=rare"} {
			pages[list] = m.pages("member_reactions", twoPages(t, server.Client, "/members/ann/"+list))
		}
		return pages
	})
}
