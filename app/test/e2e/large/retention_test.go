//go:build slow

package large_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/repository/postgres"
)

type ranked struct {
	Keyword string
	Count   int
}

func top(c apptest.Client, window string) []ranked {
	return apptest.JSON[apptest.Page[ranked]](c.Get("/api/v1/rankings/searches?limit=200&window=" + window)).Items
}

func TestRetentionRemovesOnlyKeywordsThatAreRareAndIdle(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	migrate(t, stores)
	db := stores.DB(t)
	db.MustExec(`
		INSERT INTO likelock.searches SELECT 'rare ' || n, 4, current_date - 32 FROM generate_series(1, $1::int) n`, postgres.RetentionStep+1)
	db.MustExec(`
		INSERT INTO likelock.searches VALUES ('popular', 5, current_date - 900), ('recent', 3, current_date - 28),
			('sought again', 1, current_date - 900)`)
	keeper := apptest.Serve(t, stores, "--flush-interval=10ms")
	keeper.Do("POST", "/api/v1/searches", map[string]string{"keyword": "sought again"}).Expect(200)
	apptest.Await(t, 2, func() int {
		return apptest.Number(db, `SELECT count FROM likelock.searches WHERE keyword = 'sought again'`)
	})
	require.Len(t, top(keeper.Client, "all"), 200)

	server, metric := monitored(t, stores, "--search-retention=30d", "--search-rare-below=5")
	server.Await(`removed rare keywords" keywords=5001 `)
	assert.Equal(t, "5001", metric("likelock_keywords_removed_total"))
	apptest.Await(t, []ranked{{"popular", 5}, {"recent", 3}, {"sought again", 2}},
		func() []ranked { return top(keeper.Client, "all") })
	assert.Equal(t, 3, apptest.Number(db, `SELECT count(*) FROM likelock.searches`))
	assert.NotContains(t, keeper.Stderr(), "rare keywords")
}

func TestABadRetentionIsRefused(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		`7d to 3650d, not "6d"`:       {"--search-retention=6d"},
		`7d to 3650d, not "90"`:       {"--search-retention=90"},
		"--search-rare-below must be": {"--search-retention=7d", "--search-rare-below=1"},
	} {
		result := apptest.Command(t, append([]string{"serve", "--api-key=key", "--database-url=unused", "--redis-url=unused"}, flags...)...)
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, want)
	}
}
