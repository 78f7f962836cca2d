//go:build upgrade

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestWhatFormat1StoredIsRankedByItsTime(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	run(t, format1.binary(t), stores, "migrate")
	stores.DB(t).MustExec(`
		INSERT INTO likelock.boards (id, like_count, view_count) VALUES ('15', 3, 40);
		INSERT INTO likelock.board_likes (board_id, member_id, liked_at)
		VALUES ('15', 'ann', now() - interval '3 days'), ('15', 'bob', '2020-01-01'), ('15', 'cy', now())`)
	current := apptest.Serve(t, stores)

	await(t, func(c *assert.CollectT) {
		for query, want := range map[string][]item{
			"window=all":          {{Kind: "board", ID: "15", Count: 3}},
			"window=7d":           {{Kind: "board", ID: "15", Count: 2}},
			"window=1h":           {{Kind: "board", ID: "15", Count: 1}},
			"window=all&by=views": {{Kind: "board", ID: "15", Count: 40}},
			"window=30d&by=views": {},
		} {
			assert.Equal(c, want, targetRanking(current.Client, query), query)
		}
	})
}
