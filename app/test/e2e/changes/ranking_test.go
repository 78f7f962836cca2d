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

	assert.JSONEq(t, `{"targets":3,"views":5,"reactions":{"like":3}}`, string(call(api, "GET /members/cy/received").Body))
	own := api.Bearer(apptest.Token(t, "cy", time.Hour))
	assert.JSONEq(t, `{"targets":2,"views":3,"reactions":{"like":1}}`, string(call(own, "GET /members/cy/received?kind=board").Body))
	call(own, "GET /members/ann/received").Problem(403, "forbidden")
}

func TestImportedViewsAndOldLikesDoNotTrend(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := apptest.Serve(t, stores).Client
	api.View(api.Create(apptest.Board("15")))
	importText(t, stores, "boards", "id,view_count\n15,40\n")
	importText(t, stores, "board-likes", "board_id,member_id,liked_at\n15,ann,2020-01-02\n")
	importText(t, stores, "board-likes", "board_id,member_id\n15,bob\n")

	awaitRanking(t, api, "window=all", "1 15 2")
	assert.Equal(t, []string{"1 15 1"}, ranking(api, "window=30d"))
	assert.Equal(t, []string{"1 15 40"}, ranking(api, "by=views&window=all"))
	assert.Equal(t, []string{"1 15 1"}, ranking(api, "by=views&window=30d"))
}

func TestARareTagIsRankedBelowThousandsOfHigherScores(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := apptest.Serve(t, stores).Client
	stores.DB(t).MustExec(`
		INSERT INTO likelock.boards (id, view_count) SELECT n, n FROM generate_series(1, 1500) n;
		INSERT INTO likelock.target_labels (kind, id, tags) VALUES ('board', '7', '{rare}'), ('board', '9', '{rare}'), ('board', '1500', '{rare}');
		UPDATE likelock.score_rebuild SET kind = '', id = '', run = run + 1`)
	awaitRanking(t, api, "by=views&window=all&tag=rare&limit=2", "1 1500 1500", "2 9 9")
}
