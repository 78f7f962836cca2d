package reactions_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// post is a target as the formulas see it.
type post struct {
	ID, State, Owner, Parent string
	Tags                     pq.StringArray
	Created                  sql.NullTime
	Up, Down, Love, Views    float64
}

// formulas gives each order's rank, as the manual defines it. The first number sorts before the second.
func formulas(love, hotHours float64) map[string]func(post) [2]float64 {
	score := func(p post) float64 { return p.Up - p.Down + love*p.Love }
	return map[string]func(post) [2]float64{
		"id":    func(post) [2]float64 { return [2]float64{} },
		"up":    func(p post) [2]float64 { return [2]float64{p.Up} },
		"views": func(p post) [2]float64 { return [2]float64{p.Views} },
		"score": func(p post) [2]float64 { return [2]float64{score(p)} },
		"new":   func(p post) [2]float64 { return [2]float64{float64(p.Created.Time.Unix())} },
		"hot": func(p post) [2]float64 {
			if !p.Created.Valid {
				return [2]float64{0, score(p)}
			}
			return [2]float64{1, math.Copysign(math.Log10(max(math.Abs(score(p)), 1)), score(p)) + float64(p.Created.Time.Unix())/3600/hotHours}
		},
		"best": func(p post) [2]float64 {
			const z = 1.281552
			ups, n := p.Up+max(min(love, 1), 0)*p.Love, p.Up+p.Down+min(math.Abs(love), 1)*p.Love
			if ups == 0 {
				return [2]float64{}
			}
			share := ups / n
			return [2]float64{(share + z*z/(2*n) - z*math.Sqrt((share*(1-share)+z*z/(4*n))/n)) / (1 + z*z/n)}
		},
	}
}

// filters has parameters of a list, each with the posts that it picks. Some pick nearly all, and some a few.
var filters = map[string]func(post) bool{
	"":                           func(post) bool { return true },
	"tag=common":                 func(p post) bool { return slices.Contains(p.Tags, "common") },
	"tag=rare&tag=none":          func(p post) bool { return slices.Contains(p.Tags, "rare") },
	"owner=m1":                   func(p post) bool { return p.Owner == "m1" },
	"parent=board:1":             func(p post) bool { return p.Parent == "1" },
	"state=open,locked":          func(p post) bool { return p.State != "hidden" },
	"state=locked":               func(p post) bool { return p.State == "locked" },
	"since=2024-01-01T05:00:00Z": func(p post) bool { return p.Created.Time.Unix() >= 1704085200 },
}

// checkOrders fills a kind with seeded posts, and reads every order through its pages, before and after a change of settings.
func checkOrders(t *testing.T, size, limit int) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores).Client, stores.DB(t)
	call(server, "PUT /kinds/post", answerKind).Expect(201)
	server.Create(apptest.Board("1"))
	db.MustExec(`CREATE FUNCTION pick(seed text, n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT (hashtext(seed) & 1073741823) % n'`)
	apptest.Fill(db, fmt.Sprintf(`
		SELECT 'post' AS kind, n AS id, pick('v' || n, 4) AS view_count, member_id, (ARRAY['up', 'up', 'down', 'love'])[1 + pick(n || ' ' || member_id, 4)] AS reaction
		FROM generate_series(1, %d) n LEFT JOIN LATERAL generate_series(1, pick('r' || n, 6) * pick('s' || n, 3)) member_id ON true`, size))
	db.MustExec(`
		UPDATE likelock.stored_targets SET owner = 'm' || pick('o' || id, 7),
			state = (ARRAY['open', 'locked', 'hidden'])[greatest(pick('x' || id, 30) - 26, 1)],
			tags = array_remove(ARRAY[CASE WHEN pick('c' || id, 20) > 0 THEN 'common' END, CASE WHEN pick('t' || id, 40) = 0 THEN 'rare' END], NULL),
			parent_kind = CASE WHEN pick('p' || id, 9) = 0 THEN 'board' END, parent_id = CASE WHEN pick('p' || id, 9) = 0 THEN '1' END,
			created_at = CASE WHEN pick('n' || id, 20) > 0 THEN timestamptz '2024-01-01Z' + pick('d' || id, 100) * interval '4567 s' ELSE '-infinity' END
		WHERE kind = 'post';
		ANALYZE`)
	apptest.RebuildRankings(db)

	random := rand.New(rand.NewPCG(uint64(size), 1))
	check := func(love, hotHours float64) {
		apptest.AwaitRankings(t, db, apptest.Patience)
		var posts []post
		require.NoError(t, db.Select(&posts, `
			SELECT id, state, coalesce(owner, '') AS owner, coalesce(parent_id, '') AS parent, tags, nullif(created_at, '-infinity') AS created, view_count AS views,
				coalesce(counts ->> 'up', '0') AS up, coalesce(counts ->> 'down', '0') AS down, coalesce(counts ->> 'love', '0') AS love
			FROM likelock.stored_targets WHERE kind = 'post'`))
		ranks, names := formulas(love, hotHours), slices.Sorted(maps.Keys(filters))
		for _, sort := range slices.Sorted(maps.Keys(ranks)) {
			slices.SortFunc(posts, func(a, b post) int {
				x, y := ranks[sort](a), ranks[sort](b)
				return cmp.Or(slices.Compare(y[:], x[:]), cmp.Compare(a.ID, b.ID))
			})
			pick := func() string { return names[random.IntN(len(names))] }
			for _, pair := range [][2]string{{"", ""}, {pick(), ""}, {pick(), pick()}} {
				if first, _, _ := strings.Cut(pair[0], "="); strings.HasPrefix(pair[1], first) {
					pair[1] = ""
				}
				want := postIDs(posts, func(p post) bool { return filters[pair[0]](p) && filters[pair[1]](p) })
				path := fmt.Sprintf("/api/v1/targets/post?sort=%s&limit=%d&%s&%s", sort, limit, pair[0], pair[1])
				assert.Equal(t, strings.Join(want, " "), strings.Join(postIDs(apptest.ReadAll[post](server, path), filters[""]), " "), path)
			}
			if sort == "score" {
				checkScoreRankings(t, server, posts, func(p post) int { return int(ranks[sort](p)[0]) })
			}
		}
	}
	check(0, 12.5)

	// These reach the orders through the queue, and the settings through the steps that place every target anew.
	call(server, "PUT /targets/post/new").Expect(201)
	call(server, "PUT /targets/post/7", `{"created_at":"2024-06-01T00:00:00Z"}`).Expect(200)
	call(server, "DELETE /targets/post/8").Expect(204)
	writeAll(server, "a react post:9 up", "b react post:9 up", "c react post:10 down")
	db.MustExec(`UPDATE likelock.stored_targets SET created_at = date_trunc('second', created_at) WHERE id = 'new'`)
	call(server, "PUT /kinds/post", `{"reactions":{"love":{"weight":3}},"hot_hours":100}`).Expect(200)
	check(3, 100)
}

func postIDs(posts []post, picks func(post) bool) (ids []string) {
	for _, p := range posts {
		if picks(p) {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// checkScoreRankings takes posts in the order of their scores.
func checkScoreRankings(t *testing.T, server apptest.Client, posts []post, score func(post) int) {
	karma := map[string]int{}
	for _, tag := range []string{"", "common", "rare"} {
		var want []string
		for _, p := range posts {
			if p.State == "hidden" || (tag != "" && !slices.Contains(p.Tags, tag)) {
				continue
			}
			if score(p) > 0 && len(want) < 15 {
				want = append(want, fmt.Sprint(p.ID, " ", score(p)))
			}
			if tag == "" && p.Owner != "" {
				karma[p.Owner] += score(p)
			}
		}
		assert.Equal(t, want, items(call(server, "GET /rankings/targets?kind=post&by=score&limit=15&tag="+tag), "id", "count"), tag)
	}
	var want []string
	for _, member := range slices.SortedFunc(maps.Keys(karma), func(a, b string) int { return cmp.Or(karma[b]-karma[a], cmp.Compare(a, b)) }) {
		want = append(want, fmt.Sprint(member, " ", karma[member]))
	}
	apptest.Await(t, want, func() []string { return items(call(server, "GET /rankings/members?window=7d"), "member_id", "count") })
}

func TestEveryOrderOfASmallKindFollowsItsFormula(t *testing.T) { checkOrders(t, 200, 23) }

func TestAReactionNamedLikeAnOrderKeepsItsMeaning(t *testing.T) {
	_, one, _ := serveTwo(t, "--auto-create")
	call(one, "PUT /kinds/dish", `{"reactions":{"hot":{},"score":{},"like":{}}}`).Expect(201)
	writeAll(one, "ann react dish:a like", "ann react dish:b hot", "ann react dish:c score")
	assert.Equal(t, []string{"b", "a", "c"}, column(one, "/targets/dish?sort=hot&", "id"))
	apptest.Await(t, []string{"c"}, func() []string { return items(call(one, "GET /rankings/targets?kind=dish&by=score"), "id") })
	cursor := fields(call(one, "GET /targets/dish?sort=best&limit=1"), "next_cursor")
	call(one, "GET /targets/dish?sort=new&cursor="+cursor).Problem(400, "invalid_request")
}
