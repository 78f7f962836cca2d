//go:build slow

package speed_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var orderedPosts = flag.Int("posts", million, "how many posts BenchmarkOrders stores; each has ten votes on average")

// BenchmarkOrders times a page of each order with each filter, on a tenth of the posts and on all of them.
func BenchmarkOrders(b *testing.B) {
	for b.Loop() {
		stores := newStores(b)
		server := apptest.Serve(b, stores)
		server.Do("PUT", "/api/v1/kinds/post", `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"}}}`).Expect(201)
		server.Create(apptest.Board("1"))
		addPosts(b, stores, 1, *orderedPosts/10)
		small := timePages(b, server.Client)
		addPosts(b, stores, *orderedPosts/10+1, *orderedPosts)
		large := timePages(b, server.Client)

		worst := 0.0
		for _, filter := range pageFilters {
			line := fmt.Sprintf("%-12.12s", filter)
			for _, sort := range pageSorts {
				before, after := small[sort+filter], large[sort+filter]
				line += fmt.Sprintf("  %s %.0f, then %.0f", sort, median(before), median(after))
				worst = max(worst, after[len(after)*99/100])
			}
			b.Log(line + " (median ms)")
		}
		b.ReportMetric(worst, "worst-p99-ms")
	}
}

var (
	pageSorts   = []string{"score", "hot", "best", "new"}
	pageFilters = []string{"", "deep", "parent=board:1", "tag=common", "tag=rare", "since=" + time.Now().UTC().AddDate(0, 0, -7).Format(time.RFC3339)}
)

// addPosts stores posts of the last year. A third have the tag common. Of the first 100,000, 200 have the tag rare and 500 a parent.
func addPosts(b *testing.B, stores apptest.Stores, first, last int) {
	db := stores.DB(b)
	db.MustExec(fmt.Sprintf(`
		SET synchronous_commit = off;
		WITH added AS (
			INSERT INTO likelock.stored_targets (key, shard, kind, id, created_at, counts, tags, parent_kind, parent_id)
			SELECT likelock.new_key('post', id), likelock.shard('post', id), 'post', id, now() - random() * interval '365 days',
				jsonb_strip_nulls(jsonb_build_object('up', nullif(floor(-8.5 * ln(1 - random())), 0)::int, 'down', nullif(floor(5 * random()), 0)::int)),
				array_remove(ARRAY[CASE WHEN n %% 3 = 0 THEN 'common' END, CASE WHEN n %% 500 = 1 AND n <= 100000 THEN 'rare' END], NULL),
				CASE WHEN child THEN 'board' END, CASE WHEN child THEN '1' END
			FROM generate_series(%d, %d) AS n, LATERAL (SELECT n::text AS id, n %% 200 = 2 AND n <= 100000 AS child) AS post
			RETURNING key, shard, id, counts)
		INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at, timed)
		SELECT added.key, shard, 'post', vote.key, vote.key || n, now(), false
		FROM added, jsonb_each_text(counts) AS vote, generate_series(1, vote.value::int) AS n;
		UPDATE likelock.kinds SET reordered_to = '' WHERE name = 'post'`, first, last))
	b.Logf("%d posts were placed in the orders in %.0f s", last, timed(func() { apptest.AwaitRankings(b, db, time.Hour) }))
	db.MustExec(`VACUUM ANALYZE likelock.stored_targets, likelock.orders`)
}

// timePages gives the sorted times of a hundred pages of 50 for each order and filter, in milliseconds.
func timePages(b *testing.B, server apptest.Client) map[string][]float64 {
	times := map[string][]float64{}
	for _, sort := range pageSorts {
		for _, filter := range pageFilters {
			path, cursor := "/api/v1/targets/post?sort="+sort+"&"+strings.TrimPrefix(filter, "deep"), ""
			for page := 0; filter == "deep" && page < 50; page++ {
				cursor = apptest.ReadPage[struct{}](server, path+"limit=200", cursor).NextCursor
			}
			for range 100 {
				times[sort+filter] = append(times[sort+filter], 1000*timed(func() {
					require.NotEmpty(b, apptest.ReadPage[struct{}](server, path, cursor).Items)
				}))
			}
			slices.Sort(times[sort+filter])
		}
	}
	return times
}
