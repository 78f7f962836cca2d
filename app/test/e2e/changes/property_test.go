//go:build slow

package changes_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// reactionsOf has the reactions of each kind in a site.
var reactionsOf = map[string][]string{"board": {"like", "love"}, "comment": {"like"}, "answer": {"up", "down", "love", "bookmark"}}

// windowStarts has, in SQL, the first moment that each window counts.
var windowStarts = map[string]string{
	"1h":  `date_trunc('minute', now() - interval '1 hour')`,
	"24h": `date_trunc('hour', now() - interval '24 hours', 'UTC')`,
	"7d":  `date_trunc('hour', now() - interval '168 hours', 'UTC')`,
	"30d": `date_trunc('day', now() - interval '720 hours', 'UTC')`,
	"all": `'-infinity'`,
}

const targetsOfAKind = 4

// site is a server under random writes. likelock keeps no row for a view, so the site keeps one in a table of its own.
type site struct {
	apptest.Client
	t      *testing.T
	stores apptest.Stores
	db     *sqlx.DB
	random *rand.Rand
}

func pick[T any](s site, from ...T) T { return from[s.random.IntN(len(from))] }

func (s site) target() (kind, id string) {
	return pick(s, "board", "comment", "answer", "answer"), fmt.Sprint(s.random.IntN(targetsOfAKind))
}

func (s site) member() string { return fmt.Sprint("m", s.random.IntN(12)) }

// past is from a minute to three years ago, and as likely in one window as in the next.
func (s site) past() string {
	return time.Now().Add(-time.Duration(math.Pow(1.5e6, s.random.Float64()) * float64(time.Minute))).UTC().Format(time.RFC3339Nano)
}

func (s site) create(kind, id string) {
	reply := call(s.Client, "PUT /targets/"+kind+"/"+id, map[string]any{
		"owner": pick(s, "m0", "m1"), "tags": pick(s, []string{}, []string{"go"}, []string{"go", "sql"}), "state": pick(s, "open", "open", "open", "hidden"),
	})
	require.Less(s.t, reply.Status, 300, reply)
}

func (s site) write() {
	kind, id := s.target()
	switch n := s.random.IntN(40); {
	case n == 0:
		call(s.Client, "DELETE /members/"+s.member()).Expect(204)
	case n == 1:
		call(s.Client, "DELETE /targets/"+kind+"/"+id).Expect(204)
		s.db.MustExec(`DELETE FROM views WHERE kind = $1 AND id = $2`, kind, id)
		s.create(kind, id)
	case n < 4:
		s.create(kind, id)
	case n < 12:
		call(s.Client, "POST /targets/"+kind+"/"+id+"/views").Expect(200)
		s.db.MustExec(`INSERT INTO views VALUES ($1, $2, now())`, kind, id)
	default:
		var writes []map[string]string
		for range 8 {
			write := map[string]string{"action": pick(s, "react", "react", "unreact"), "target": kind + ":" + id, "reaction": pick(s, reactionsOf[kind]...), "member_id": s.member()}
			if write["action"] == "react" && s.random.IntN(4) > 0 {
				write["at"] = s.past()
			}
			writes = append(writes, write)
		}
		assert.NotContains(s.t, string(call(s.Client, "POST /batch", map[string]any{"writes": writes}).Expect(200).Body), "code")
	}
}

// importSome adds reactions, and gives others an earlier time.
func (s site) importSome() {
	table := "kind,target_id,member_id,reaction,reacted_at\n"
	for range 30 {
		kind, id := s.target()
		table += strings.Join([]string{kind, id, s.member(), map[bool]string{true: "love", false: "like"}[kind == "answer"], s.past()}, ",") + "\n"
	}
	importText(s.t, s.stores, "reactions", table)
}

// passDays moves every stored time back, which the server cannot tell from the passing of time.
func (s site) passDays(days int) {
	s.db.MustExec(strings.ReplaceAll(`
		BEGIN; SELECT FROM likelock.ranking_turn FOR UPDATE;
		UPDATE views SET at = at - DAYS;
		UPDATE likelock.stored_reactions SET reacted_at = reacted_at - DAYS;
		WITH old AS (DELETE FROM likelock.ranking_buckets RETURNING *)
		INSERT INTO likelock.ranking_buckets SELECT target, starts_at - DAYS, count, shard, tier, name FROM old ORDER BY 2;
		COMMIT`, "DAYS", fmt.Sprintf("interval '%d hours'", 24*days)))
}

const everything = `(SELECT kind, target_id AS id, reaction AS name, reacted_at AS at FROM likelock.reactions UNION ALL SELECT kind, id, 'views', at FROM views) AS counted`

// counted gives a line for each count above zero that the rankings, the days and the owners should have.
func (s site) counted() (lines []string) {
	queries := []string{`
		SELECT concat_ws(' ', 'day', kind, id, (at AT TIME ZONE 'UTC')::date, name, count(*)) FROM ` + everything + `
		WHERE at >= date_trunc('day', now(), 'UTC') - interval '9576 hours' GROUP BY kind, id, (at AT TIME ZONE 'UTC')::date, name`, `
		SELECT concat_ws(' ', 'received', owner, name, count(*)) FROM ` + everything + ` JOIN likelock.targets USING (kind, id)
		WHERE owner IS NOT NULL GROUP BY owner, name`}
	for window, start := range windowStarts {
		queries = append(queries, `
			SELECT concat_ws(' ', 'rank', '`+window+`', kind, name, tag, row_number() OVER (PARTITION BY kind, name, tag ORDER BY count(*) DESC, id), id, count(*))
			FROM `+everything+` JOIN likelock.stored_targets USING (kind, id), unnest(tags || '{""}') AS tag
			WHERE state <> 'hidden' AND at >= `+start+` GROUP BY kind, name, tag, id`)
	}
	require.NoError(s.t, s.db.Select(&lines, strings.Join(queries, " UNION ALL ")))
	return slices.Sorted(slices.Values(lines))
}

// served gives the same lines from the routes.
func (s site) served() (lines []string) {
	type counts struct {
		Day       string
		Views     int
		Reactions map[string]int
	}
	note := func(c counts, prefix string) {
		c.Reactions["views"] = c.Views
		for name, count := range c.Reactions {
			if count != 0 {
				lines = append(lines, fmt.Sprint(prefix, " ", name, " ", count))
			}
		}
	}
	for _, owner := range []string{"m0", "m1"} {
		note(apptest.JSON[counts](call(s.Client, "GET /members/"+owner+"/received")), "received "+owner)
	}
	for kind, names := range reactionsOf {
		for id := range targetsOfAKind {
			for _, day := range apptest.ReadAll[counts](s.Client, fmt.Sprintf("/api/v1/targets/%s/%d/stats?days=400", kind, id)) {
				note(day, fmt.Sprint("day ", kind, " ", id, " ", day.Day))
			}
		}
		for window := range windowStarts {
			for _, name := range append(names, "views") {
				for _, tag := range []string{"", "go", "sql"} {
					for _, r := range ranking(s.Client, fmt.Sprintf("kind=%s&by=%s&window=%s&tag=%s", kind, name, window, tag)) {
						lines = append(lines, strings.Join([]string{"rank", window, kind, name, tag, r}, " "))
					}
				}
			}
		}
	}
	return slices.Sorted(slices.Values(lines))
}

// compare waits for the server's background work, and holds all that it serves against plain counts.
func (s site) compare(after string) {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		apptest.AwaitRankings(s.t, s.db, apptest.Patience)
		assert.Equal(c, s.counted(), s.served())
	}, apptest.Patience, 5*poll, "after %s", after)
}

// replay holds the feed against the stored reactions.
func (s site) replay() {
	changes, _ := s.Changes("")
	replayed := apptest.Replay{}
	for _, change := range changes {
		require.NoError(s.t, replayed.Apply(change))
		if change.Type != "target_deleted" {
			require.Len(s.t, replayed.Members(change.Kind, change.TargetID, change.Reaction), change.Count, change)
		}
	}
	var stored []string
	require.NoError(s.t, s.db.Select(&stored, `SELECT concat_ws(' ', kind, target_id, reaction, member_id) FROM likelock.reactions`))
	require.Greater(s.t, len(stored), 50)
	assert.ElementsMatch(s.t, stored, replayed.Lines())
}

func TestEveryWindowTagAndDayEqualsAPlainCount(t *testing.T) {
	t.Parallel()
	open := func(seed uint64) site {
		stores := apptest.NewStores(t)
		s := site{serveFeed(t, stores).Client, t, stores, stores.DB(t), rand.New(rand.NewPCG(seed, 0))}
		s.db.MustExec(`CREATE TABLE views (kind text COLLATE "C", id text COLLATE "C", at timestamptz)`)
		return s
	}
	s := open(1)
	call(s.Client, "PUT /kinds/answer", answerKind).Expect(201)
	call(s.Client, "PUT /kinds/board", `{"reactions":{"love":{}}}`).Expect(200)
	for _, kind := range slices.Sorted(maps.Keys(reactionsOf)) {
		for id := range targetsOfAKind {
			s.create(kind, fmt.Sprint(id))
		}
	}
	for round, days := range []int{1, 6, 25, 375} {
		for i := range 60 {
			if s.write(); i == 30 {
				s.importSome()
			}
			if i == 40 && round%2 == 1 { // A rebuild must be right beside writes.
				apptest.RebuildRankings(s.db)
			}
		}
		s.compare("writes")
		s.passDays(days)
		s.compare(fmt.Sprint(days, " days"))
	}
	for range 30 {
		s.write()
	}
	s.replay()

	// The backup is taken while the last views still wait in the queue.
	restored := open(2)
	importText(t, restored.stores, "backup", s.stores.Command(t, "export").Stdout)
	var views string
	require.NoError(t, s.db.Get(&views, `SELECT json_agg(views) FROM views`))
	restored.db.MustExec(`INSERT INTO views SELECT * FROM json_populate_recordset(NULL::views, $1::text::json)`, views)
	restored.compare("a restore")
	restored.replay()
}
