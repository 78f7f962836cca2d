//go:build slow

package large_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const builtKey = "likelock:{searches}:built"

// stepWindows leaves Redis as the clock does when every window has moved a step, and waits for the rankings.
func stepWindows(t *testing.T, m meter) {
	t.Helper()
	redis, windows := m.Redis(t), []string{"1h", "24h", "7d", "all"}
	for _, window := range windows {
		_, revision, _ := strings.Cut(redis.HGet(t.Context(), builtKey, window).Val(), " ")
		require.NoError(t, redis.HSet(t.Context(), builtKey, window, "earlier "+revision).Err())
	}
	apptest.Await(t, false, func() bool {
		return strings.Contains(fmt.Sprint(redis.HMGet(t.Context(), builtKey, windows...).Val()), "earlier")
	})
}

func TestRankingsReadNoMoreForMoreKeywords(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	const choosing = `FROM likelock.searches AS counts|GROUP BY keyword`
	assertFlat(t, 20_000, func(from, to int) map[string]int {
		m.db.MustExec(fmt.Sprintf(`
			INSERT INTO likelock.searches SELECT 'k' || n, 1 + 1000000 / n FROM generate_series(%[1]d, %[2]d) n;
			INSERT INTO likelock.search_buckets SELECT 'k' || n, minutes, date_trunc('minute', now()), 1 + 1000000 / n
			FROM generate_series(%[1]d, %[2]d) n, unnest('{1,60}'::int[]) minutes;
			ANALYZE`, from, to))
		require.NoError(t, m.Redis(t).FlushAll(t.Context()).Err())
		var server *apptest.Server
		fromNothing := m.pages(choosing, func() {
			server = apptest.Serve(t, m.Stores)
			for _, window := range []string{"1h", "24h", "7d", "all"} {
				assert.Equal(t, ranked{"k200", 5001}, top(server.Client, window)[199])
			}
		})
		defer server.Stop()
		// The real clock may take a step of its own meanwhile, but not three times in a row.
		step := func() int { return m.pages(choosing, func() { stepWindows(t, m) }) }
		return map[string]int{"a build from nothing": fromNothing, "a step": min(step(), step(), step())}
	})
}

func TestKeywordsThatRedisLeftOutRiseWhenThoseAboveThemLeave(t *testing.T) {
	t.Parallel()
	m := newMeter(t)
	m.db.MustExec(`
		INSERT INTO likelock.searches SELECT lpad(n::text, 4, '0'), 7 FROM generate_series(1, 2500) n;
		INSERT INTO likelock.search_buckets SELECT keyword, 60, date_trunc('hour', now()), 2 FROM likelock.searches`)
	server := apptest.Serve(t, m.Stores)
	last := func() []ranked {
		ranking := top(server.Client, "24h")
		return ranking[min(199, len(ranking)):]
	}
	assert.Equal(t, []ranked{{"0200", 2}}, last())
	stepWindows(t, m) // That builds the other windows too.
	assert.Zero(t, m.pages(`GROUP BY keyword`, func() { stepWindows(t, m) }), "a step at which nothing leaves")

	// These keywords stay in Redis, but now rank below those that it lacks.
	m.db.MustExec(`UPDATE likelock.search_buckets SET count = 1 WHERE keyword <= '1900'`)
	stepWindows(t, m)
	apptest.Await(t, []ranked{{"2100", 2}}, last)

	// These leave with no step of the clock, when the ranking is just full enough to fill a page.
	m.db.MustExec(`
		TRUNCATE likelock.search_buckets;
		INSERT INTO likelock.search_buckets SELECT keyword, 60, date_trunc('hour', now()), 2 FROM likelock.searches;
		UPDATE likelock.search_revision SET revision = DEFAULT`)
	apptest.Await(t, []ranked{{"0200", 2}}, last)
	stepWindows(t, m)
	m.db.MustExec(`DELETE FROM likelock.search_buckets WHERE keyword <= '1800'`)
	stepWindows(t, m)
	server.Do("PUT", "/api/v1/searches/blocklist?keyword=1801", nil).Expect(204)
	apptest.Await(t, []ranked{{"2001", 2}}, last)
}
