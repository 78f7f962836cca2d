//go:build slow

package large_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func ids(page apptest.Page[apptest.Counts]) (ids []string) {
	for _, item := range page.Items {
		ids = append(ids, item.ID)
	}
	return ids
}

func TestALargeListByCountHasEveryTargetOnceAndCurrentCounts(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	migrate(t, stores)
	db := stores.DB(t)
	apptest.Fill(db, `
		SELECT n AS id, n % 3 AS view_count, member_id
		FROM generate_series(1, 10010) n LEFT JOIN generate_series(1, 6) member_id ON n % 30 = 0 AND member_id <= n % 7`)
	apptest.RebuildRankings(db)
	server := apptest.Serve(t, stores)
	apptest.AwaitRankings(t, db, apptest.Patience)

	for path, column := range map[string]string{"/boards?sort=likes": "like_count", "/targets/board?sort=views": "view_count"} {
		var want []string
		require.NoError(t, db.Select(&want, `SELECT id FROM likelock.boards ORDER BY `+column+` DESC, id`))
		got := ids(apptest.Page[apptest.Counts]{Items: apptest.ReadAll[apptest.Counts](server.Client, "/api/v1"+path+"&limit=200")})
		assert.Equal(t, strings.Join(want, " "), strings.Join(got, " "), path)
	}

	// While the rankings stand still, so does the order. The counts do not, and a deleted board is gone.
	first := func() apptest.Page[apptest.Counts] {
		return apptest.ReadPage[apptest.Counts](server.Client, "/api/v1/boards?sort=likes&limit=2", "")
	}
	before := ids(apptest.ReadPage[apptest.Counts](server.Client, "/api/v1/boards?sort=likes&limit=4", ""))
	hold(t, db, `SELECT FROM likelock.ranking_turn FOR KEY SHARE`) // No server gets a turn, but the row can be updated.
	server.Delete(apptest.Board(before[0]))
	server.Like(apptest.Board(before[2]), "ann")
	db.MustExec(`UPDATE likelock.ranking_queue SET at = now() + '1 hour'`) // A slow machine must not make them late.
	page := first()
	assert.Equal(t, before[1:3], ids(page))
	assert.Equal(t, 7, page.Items[1].LikeCount)
	assert.Equal(t, before[3], apptest.ReadPage[apptest.Counts](server.Client, "/api/v1/boards?sort=likes", page.NextCursor).Items[0].ID)

	// Rankings that are too far behind, or are being worked out, are not used.
	for _, fault := range []string{
		`UPDATE likelock.ranking_queue SET at = now() - interval '11 seconds'`,
		`UPDATE likelock.ranking_queue SET at = now(); UPDATE likelock.ranking_turn SET rebuilt_to = 0`,
	} {
		db.MustExec(fault)
		assert.Equal(t, []string{before[2], before[1]}, ids(first()), fault)
	}
}
