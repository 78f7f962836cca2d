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
	apptest.AwaitRankings(t, m.db, apptest.Patience)
	assertFlat(t, 11_000, func(from, to int) map[string]int {
		// All have the same count, so a page must find its place among equals. No photo has the rare reaction.
		apptest.Fill(m.db, fmt.Sprintf(`
			SELECT lpad(n::text, 6, '0') AS id, kind, member_id
			FROM generate_series(%d, %d) n, (VALUES ('board', 'ann'), ('photo', NULL)) AS each(kind, member_id)`, from, to))
		m.db.MustExec(`
			INSERT INTO likelock.rankings SELECT key, 0, 0, 0, 0, 1, shard, kind, id, 'like'
			FROM likelock.stored_targets WHERE kind = 'board' ORDER BY id ON CONFLICT DO NOTHING;
			ANALYZE`)
		pages := map[string]int{}
		for _, list := range []string{"/boards?sort=likes", "/targets/board?sort=like", "/targets/photo?sort=rare"} {
			pages[list] = m.pages(`AS rank|OFFSET \$`, twoPages(t, server.Client, list))
		}
		return pages
	})
}

// pagesOfDelete is how many pages a delete and its sweep read.
func pagesOfDelete(m meter, server *apptest.Server, target apptest.Target) int {
	return m.pages(`AS locked|DELETE FROM likelock\.stored_`, func() {
		server.Delete(target)
		apptest.Await(m.t, 0, func() int { return apptest.Number(m.db, `SELECT count(swept_to) FROM likelock.deleted_targets`) })
	})
}

func TestADeleteReadsNoMoreForMoreLikesOfOtherTargets(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	server := apptest.Serve(t, m.Stores)
	assertFlat(t, 20_000, func(from, to int) map[string]int {
		// Nearly all likes are of one target, so the planner expects that many of any.
		apptest.Fill(m.db, fmt.Sprintf(`
			SELECT *, 'hot' AS id FROM generate_series(%d, %d) member_id, unnest('{board,comment}'::text[]) kind`, from, to))
		m.db.MustExec(`ANALYZE`)
		board := server.Create(apptest.Board("1"))
		for n := range 3 {
			server.Like(server.CreateOn(board, apptest.Comment(fmt.Sprint(n))), "ann")
		}
		return map[string]int{"a delete": pagesOfDelete(m, server, board)}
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
		return pagesOfDelete(m, server, board)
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
			UPDATE likelock.stored_targets SET view_count = i
			WHERE ctid = (SELECT ctid FROM likelock.stored_targets ORDER BY kind DESC, id DESC LIMIT 1);
			COMMIT;
		END LOOP; END $$`, from, to))
		fewest := 1 << 30
		for n := range 10 { // Now and then a call meets a new connection, or the row moves to another page.
			fewest = min(fewest, m.pages(`likelock\.(write|look_up)\(`, func() { like(fmt.Sprint(to, " ", n)) }))
		}
		return map[string]int{"a like and a read": fewest}
	})
}
