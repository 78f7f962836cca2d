//go:build slow

package large_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAPageByCountReadsNoMoreForMoreTargets(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	server.Do("PUT", "/api/v1/kinds/photo", `{"reactions":{"love":{},"rare":{}}}`).Expect(201)
	awaitScores(t, m.db)
	assertFlat(t, 11_000, func(from, to int) map[string]int {
		// All have the same count, so a page must find its place among equals. No photo has the rare reaction.
		m.db.MustExec(fmt.Sprintf(`
			INSERT INTO likelock.boards SELECT lpad(n::text, 6, '0'), 1 FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.other_targets (kind, id) SELECT 'photo', lpad(n::text, 6, '0') FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.scores SELECT 0, 0, 0, 0, 1, 'board', lpad(n::text, 6, '0'), 'like' FROM generate_series(%[1]d, %[2]d) n;
			ANALYZE`, from, to))
		pages := map[string]int{}
		for _, list := range []string{"/boards?sort=likes", "/targets/board?sort=like", "/targets/photo?sort=rare"} {
			pages[list] = m.pages(`AS rank|OFFSET \$`, twoPages(t, server.Client, list))
		}
		return pages
	})
}

func TestADeleteReadsNoMoreForMoreLikesOfOtherTargets(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	assertFlat(t, 20_000, func(from, to int) map[string]int {
		// Nearly all likes are of one target, so the planner expects that many of any.
		m.db.MustExec(fmt.Sprintf(`
			INSERT INTO likelock.board_likes SELECT 'hot', n FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.comment_likes SELECT 'hot', n FROM generate_series(%[1]d, %[2]d) n;
			ANALYZE`, from, to))
		board := server.Create(apptest.Board("1"))
		for n := range 3 {
			server.Like(server.CreateOn(board, apptest.Comment(fmt.Sprint(n))), "ann")
		}
		return map[string]int{"a delete": m.pages(`(board|comment)_id = (ANY|asked)`, func() { server.Delete(board) })}
	})
}

// Under an old snapshot the rows that a step has removed stay in the index, so a step that started from the first would pass them all.
func TestALargeDeleteReadsInProportionToItsLikes(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	holdSnapshot(t, m.db)
	reads := func(board apptest.Target, likes int) int {
		giveLikes(m.db, board, likes)
		return m.pages(`WITH picked`, func() { server.Delete(board) })
	}
	small, large := reads(apptest.Board("1"), 10_000), reads(apptest.Board("2"), 60_000)
	t.Logf("pages: %d, and %d for six times the likes", small, large)
	assert.Less(t, large, 9*small)
}

func TestALikeReadsNoMoreForMoreOldVersionsOfItsTarget(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	board := server.Create(apptest.Board("1"))
	holdSnapshot(t, m.db)
	like := func(member string) { server.Read(board); server.Like(board, member) }
	like("first") // The first call also reads the catalog.
	assertFlat(t, 1500, func(from, to int) map[string]int {
		m.db.MustExec(fmt.Sprintf(`DO $$ BEGIN FOR i IN %d .. %d LOOP
			UPDATE likelock.boards SET view_count = i WHERE ctid = (SELECT ctid FROM likelock.boards ORDER BY id DESC LIMIT 1);
			COMMIT;
		END LOOP; END $$`, from, to))
		fewest := 1 << 30
		for n := range 10 { // Now and then a call meets a new connection, or the row moves to another page.
			fewest = min(fewest, m.pages(`likelock\.(apply|look_up)_boards`, func() { like(fmt.Sprint(to, " ", n)) }))
		}
		return map[string]int{"a like and a read": fewest}
	})
}
