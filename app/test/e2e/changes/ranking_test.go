//go:build slow

package changes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// ranking gives each place as its rank, id and count.
func ranking(api apptest.Client, query string) (places []string) {
	type place struct {
		ID          string
		Rank, Count int
	}
	for _, p := range apptest.ReadAll[place](api, "/api/v1/rankings/targets?"+query) {
		places = append(places, fmt.Sprint(p.Rank, " ", p.ID, " ", p.Count))
	}
	return places
}

func awaitRanking(t *testing.T, api apptest.Client, query string, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, ranking(api, query)) }, apptest.Patience, poll)
}

func TestBufferedWritesTrendAndAHiddenOrDeletedTargetLeavesAtOnce(t *testing.T) {
	t.Parallel()
	api := apptest.Serve(t, apptest.NewStores(t), "--like-mode=buffered", "--view-mode=buffered", "--flush-interval=20ms", "--jwt-secret", apptest.JWTSecret).Client
	for id, members := range map[string][]string{"a": {"ann"}, "b": {"ann", "bob"}, "c": {"ann", "ann", "ann"}, "d": {"ann", "ann"}} {
		call(api, "PUT /targets/board/"+id, `{"owner":"cy"}`).Expect(201)
		for _, member := range members {
			api.Toggle(apptest.Board(id), member)
			api.View(apptest.Board(id))
		}
	}
	awaitRanking(t, api, "by=views&window=1h&limit=3", "1 c 3", "2 b 2", "3 d 2")
	awaitRanking(t, api, "", "1 b 2", "2 a 1", "3 c 1")
	assert.JSONEq(t, `{"window":"24h","items":[{"rank":1,"kind":"board","id":"b","count":2}]}`, string(call(api, "GET /rankings/targets?limit=1").Body))

	call(api, "PUT /targets/board/b", `{"state":"hidden"}`).Expect(200)
	api.Delete(apptest.Board("c"))
	api.Create(apptest.Board("c"))
	assert.Equal(t, []string{"1 a 1"}, ranking(api, ""))
	assert.Regexp(t, `^{"items":\[{"day":"[-0-9]{10}","views":0,"reactions":{"like":0}}]}$`, string(call(api, "GET /targets/board/c/stats?days=1").Body))
	assert.Len(t, apptest.ReadAll[any](api, "/api/v1/targets/board/c/stats"), 30)

	assert.JSONEq(t, `{"targets":3,"score":3,"views":5,"reactions":{"like":3}}`, string(call(api, "GET /members/cy/received").Body))
	own := api.Bearer(apptest.Token(t, "cy", time.Hour))
	assert.JSONEq(t, `{"targets":2,"score":1,"views":3,"reactions":{"like":1}}`, string(call(own, "GET /members/cy/received?kind=board").Body))
	call(own, "GET /members/ann/received").Problem(403, "forbidden")
}

func TestImportedViewsAndOldLikesDoNotTrend(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := apptest.Serve(t, stores).Client
	api.View(api.Create(apptest.Board("15")))
	importText(t, stores, "boards", "id,view_count\n15,40\n")
	importText(t, stores, "board-likes", "board_id,member_id,liked_at\n15,ann,2020-01-02\n")
	importText(t, stores, "board-likes", "board_id,member_id,liked_at\n15,bob,"+time.Now().Add(-48*time.Hour).Format(time.RFC3339)+"\n")

	awaitRanking(t, api, "window=all", "1 15 2")
	assert.Equal(t, []string{"1 15 1"}, ranking(api, "window=30d"))
	assert.Equal(t, []string{"1 15 40"}, ranking(api, "by=views&window=all"))
	assert.Equal(t, []string{"1 15 1"}, ranking(api, "by=views&window=30d"))
}

func TestALikeImportedWithoutATimeCountsOnlyInAllTime(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			stores, flags := apptest.NewStores(t), []string{"--like-mode=" + mode, "--flush-interval=20ms"}
			api, board := apptest.Serve(t, stores, flags...).Client, apptest.Board("15")
			api.Like(api.Create(board), "ann")
			before := time.Now()
			importText(t, stores, "board-likes", "board_id,member_id\n15,bob\n15,cy\n")
			after := time.Now()

			// Only ann's like has a time.
			check := func(api apptest.Client, likes int, when string) {
				awaitRanking(t, api, "window=all", fmt.Sprint("1 15 ", likes))
				for _, window := range []string{"1h", "24h", "7d", "30d"} {
					assert.Equal(t, []string{"1 15 1"}, ranking(api, "window="+window), "%s %s", window, when)
				}
				inDays := 0
				for _, day := range apptest.ReadAll[struct{ Reactions map[string]int }](api, "/api/v1/targets/board/15/stats?days=400") {
					inDays += day.Reactions["like"]
				}
				assert.Equal(t, 1, inDays, when)
				shown := apptest.ReadAll[struct {
					At time.Time `json:"liked_at"`
				}](api, "/api/v1/members/bob/likes")
				require.Len(t, shown, 1, when)
				assert.WithinRange(t, shown[0].At, before, after, when)
			}
			check(api, 3, "after the import")
			api.Unlike(board, "cy")
			check(api, 2, "after one was taken back")

			db := stores.DB(t)
			apptest.RebuildRankings(db)
			apptest.AwaitRankings(t, db, apptest.Patience)
			check(api, 2, "after a rebuild")

			restored := apptest.NewStores(t)
			importText(t, restored, "backup", stores.Command(t, "export").Stdout)
			check(apptest.Serve(t, restored, flags...).Client, 2, "after a restore")
		})
	}
}

func TestARepairRebuildsTheRankingsOfItsOwnTargetOnly(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api, db := apptest.Serve(t, stores).Client, stores.DB(t)
	for _, id := range []string{"damaged", "other"} {
		api.Like(api.Create(apptest.Board(id)), "ann")
		api.Like(apptest.Board(id), "bob")
	}
	apptest.AwaitRankings(t, db, apptest.Patience)
	// A rebuild of the other target would put its false total right.
	db.MustExec(`
		UPDATE likelock.rankings SET total = 99 WHERE id = 'other';
		DELETE FROM likelock.stored_reactions USING likelock.stored_targets WHERE target = key AND id = 'damaged' AND member_id = 'ann'`)

	assert.Contains(t, stores.Command(t, "verify", "--repair").Stdout, "repaired: 1")
	apptest.AwaitRankings(t, db, apptest.Patience)
	assert.Equal(t, []string{"1 other 99", "2 damaged 1"}, ranking(api, "window=all"))
}

func TestARareTagIsRankedBelowThousandsOfHigherScores(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := apptest.Serve(t, stores).Client
	db := stores.DB(t)
	apptest.Fill(db, `
		SELECT n AS id, n AS view_count, CASE WHEN n IN (7, 9, 1500) THEN '{rare}' ELSE '{}' END AS tags FROM generate_series(1, 1500) n`)
	apptest.RebuildRankings(db)
	awaitRanking(t, api, "by=views&window=all&tag=rare&limit=2", "1 1500 1500", "2 9 9")
}
