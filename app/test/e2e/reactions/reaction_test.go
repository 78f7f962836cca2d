package reactions_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestATargetOfEachKindTakesVotesReactionsAndViews(t *testing.T) {
	inEachMode(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		for _, kind := range []string{"answer", "board", "comment"} {
			call(one, "PUT /kinds/"+kind, answerKind)
			call(one, "PUT /kinds/"+kind, `{"reactions":{"like":{}}}`).Expect(200)
			path := "/targets/" + kind + "/a:5"
			whole := func(views, score int, more string) string {
				return fmt.Sprintf(`{"kind":%q,"id":"a:5","state":"open","parent":null,"created_at":%q,"view_count":%d,"score":%d,%s}`,
					kind, longAgo, views, score, more)
			}
			expect(t, call(two, "PUT "+path, `{"owner":7,"tags":["go","db","go"],"created_at":"`+longAgo+`"}`), 201,
				whole(0, 0, `"reactions":{"up":0,"down":0,"love":0,"like":0,"bookmark":0},"own_state":"open","owner":"7","tags":["db","go"]`))

			ann := asMember(t, one, "ann")
			for _, name := range []string{"up", "bookmark", "like"} {
				call(ann, "PUT "+path+"/reactions/"+name).Expect(200)
			}
			expect(t, call(asMember(t, two, "ann"), "PUT "+path+"/reactions/down"), 200,
				`{"changed":true,"score":0,"reactions":{"up":0,"down":1,"love":0,"like":1},"mine":["bookmark","down","like"]}`)
			expect(t, call(two.As("bob"), "PUT "+path+"/reactions/like"), 200,
				`{"changed":true,"score":1,"reactions":{"up":0,"down":1,"love":0,"like":2,"bookmark":1},"mine":["like"]}`)
			expect(t, call(ann, "DELETE "+path+"/reactions/up"), 200,
				`{"changed":false,"score":1,"reactions":{"up":0,"down":1,"love":0,"like":2},"mine":["bookmark","down","like"]}`)

			const public = `"reactions":{"up":0,"down":1,"love":0,"like":2}`
			expect(t, call(ann, "POST "+path+"/views"), 200, whole(1, 1, public+`,"mine":["bookmark","down","like"],"counted":true`))
			expect(t, call(ann, "POST "+path+"/views"), 200, whole(1, 1, public+`,"mine":["bookmark","down","like"],"counted":false`))
			expect(t, call(two, "POST "+path+"/views"), 200,
				whole(2, 1, `"reactions":{"up":0,"down":1,"love":0,"like":2,"bookmark":1},"own_state":"open","owner":"7","tags":["db","go"],"counted":true`))
			expect(t, call(two.Anonymous(), "GET "+path), 200, whole(2, 1, public))
			expect(t, call(two.Anonymous(), "GET /counts?target=board:gone&target="+kind+":a:5"), 200,
				`{"boards":[],"comments":[],"targets":[`+whole(2, 1, public)+`]}`)
		}
		assert.Equal(t, apptest.Counts{ID: "a:5", LikeCount: 2, ViewCount: 2, Liked: true}, one.As("bob").Read(apptest.Board("a:5")))

		db := stores.DB(t)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			var rows []string
			require.NoError(t, db.Select(&rows, `
				SELECT concat_ws(' ', kind, owner, view_count, reaction, count,
					(SELECT count(*) FROM likelock.reactions AS r WHERE (r.kind, r.target_id, r.reaction) = (c.kind, c.target_id, c.reaction)))
				FROM likelock.targets JOIN likelock.reaction_counts AS c USING (kind) WHERE reaction IN ('like', 'up') ORDER BY 1`))
			assert.Equal(t, []string{
				"answer 7 2 like 2 2", "answer 7 2 up 0 0", "board 7 2 like 2 2", "board 7 2 up 0 0", "comment 7 2 like 2 2", "comment 7 2 up 0 0",
			}, rows)
		}, apptest.Patience, 20*time.Millisecond)

		call(one, "DELETE /members/ann").Expect(204)
		call(one, "DELETE /members/7").Expect(204)
		expect(t, call(two, "GET /targets/board/a:5"), 200, `{"kind":"board","id":"a:5","state":"open","parent":null,"view_count":2,
			"created_at":"`+longAgo+`","score":1,"reactions":{"up":0,"down":0,"love":0,"like":1,"bookmark":0},"own_state":"open","owner":null,"tags":["db","go"]}`)
		call(one.As("bob"), "PUT /targets/comment/a:5/reactions/up").Expect(200)
		one.Do("PUT", apptest.Comment("a:5").Path(""), `{"board_id":"a:5"}`).Expect(200)
		one.Delete(apptest.Board("a:5"))
		call(one, "DELETE /targets/answer/a:5").Expect(204)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			var left int
			require.NoError(t, db.Get(&left, `
				SELECT (SELECT count(*) FROM likelock.stored_reactions) + (SELECT count(*) FROM likelock.stored_targets)`))
			assert.Zero(t, left)
		}, apptest.Patience, 20*time.Millisecond)
	})
}

func TestMembersWhoChangeTheirVoteAtOnceAlwaysHaveOne(t *testing.T) {
	stores, one, two := serveTwo(t)
	call(one, "PUT /kinds/answer", answerKind).Expect(201)
	call(one, "PUT /targets/answer/5").Expect(201)
	const members = 8
	vote := func(i int) apptest.Reply {
		server := []apptest.Client{one, two}[i/members%2]
		return call(server.As(strconv.Itoa(i%members)), "PUT /targets/answer/5/reactions/"+[]string{"up", "down", "down"}[i%3])
	}
	apptest.Concurrently(members, members, vote)
	for _, reply := range apptest.Concurrently(800, 48, vote) {
		result := apptest.JSON[struct {
			Reactions map[string]int
			Mine      []string
		}](reply)
		assert.Equal(t, members, result.Reactions["up"]+result.Reactions["down"])
		assert.Len(t, result.Mine, 1)
	}
	var voters, votes int
	require.NoError(t, stores.DB(t).QueryRow(`SELECT count(DISTINCT member_id), count(*) FROM likelock.reactions`).Scan(&voters, &votes))
	assert.Equal(t, [2]int{members, members}, [2]int{voters, votes})
}

func TestListsAreSortedFilteredAndPaged(t *testing.T) {
	_, one, _ := serveTwo(t)
	call(one, "PUT /kinds/answer", answerKind).Expect(201)
	call(one, "PUT /targets/board/1").Expect(201)
	for id, labels := range map[string]string{"1": `{"owner":"ann"}`, "2": `{"owner":"ann","tags":["go"]}`, "3": `{"tags":["go","db"]}`} {
		call(one, "PUT /targets/answer/"+id, labels).Expect(201)
	}
	for _, write := range []string{"ann answer/3 up", "bob answer/3 up", "bob answer/2 up", "ann board/1 like", "cat answer/3 love", "ann answer/3 bookmark"} {
		words := strings.Fields(write)
		call(one.As(words[0]), "PUT /targets/"+words[1]+"/reactions/"+words[2]).Expect(200)
	}
	call(one, "POST /targets/answer/2/views").Expect(200)

	for query, ids := range map[string]string{
		"": "1 2 3", "sort=up&": "3 2 1", "sort=views&": "2 1 3", "tag=go&": "2 3", "owner=ann&sort=up&": "2 1", "owner=ann&tag=go&": "2",
	} {
		assert.Equal(t, strings.Fields(ids), column(one, "/targets/answer?"+query, "id"), query)
	}
	assert.Equal(t, []string{"1"}, column(one, "/targets/board?sort=like&", "id"))
	assert.Equal(t, []string{"bob", "ann"}, column(one, "/targets/answer/3/reactions/up?", "member_id"))
	ann := asMember(t, one, "ann")
	assert.Equal(t, []string{"answer 3 bookmark", "board 1 like", "answer 3 up"}, column(ann, "/members/ann/reactions?", "kind", "id", "reaction"))
	assert.Equal(t, []string{"up"}, column(ann, "/members/ann/reactions?kind=answer&reaction=up&", "reaction"))

	found := apptest.JSON[struct {
		Targets []struct{ Recent json.RawMessage }
	}](call(one, "GET /counts?recent=2&target=answer:3&target=board:1&target=answer:1"))
	require.Len(t, found.Targets, 3)
	for i, recent := range []string{`[{"member_id":"cat","reaction":"love"},{"member_id":"bob","reaction":"up"}]`, `[{"member_id":"ann","reaction":"like"}]`, `[]`} {
		assert.JSONEq(t, recent, string(found.Targets[i].Recent))
	}
	call(ann, "GET /counts?recent=2&target=answer:3").Problem(403, "forbidden")
}

func TestPartitionedTablesLoseOnlyWhatIsTakenBack(t *testing.T) {
	stores, one, _ := serveTwo(t, "--auto-create")
	db := stores.DB(t)
	// By member, one target's reactions are in several partitions, where they have the same ctids.
	db.MustExec(`
		CREATE TABLE likelock.partitioned (LIKE likelock.stored_reactions INCLUDING ALL) PARTITION BY HASH (member_id);
		DROP TABLE likelock.stored_reactions CASCADE;
		ALTER TABLE likelock.partitioned RENAME TO stored_reactions`)
	for i := range 4 {
		db.MustExec(fmt.Sprintf(`
			CREATE TABLE likelock.part_%[1]d PARTITION OF likelock.stored_reactions FOR VALUES WITH (MODULUS 4, REMAINDER %[1]d)`, i))
	}
	call(one, "PUT /kinds/board", answerKind).Expect(200)

	for _, name := range []string{"like", "up"} {
		for i := range 40 {
			call(one.As(strconv.Itoa(i)), "PUT /targets/board/1/reactions/"+name).Expect(200)
		}
		call(one.As("0"), "DELETE /targets/board/1/reactions/"+name).Expect(200)
		assert.Len(t, apptest.ReadAll[any](one, "/api/v1/targets/board/1/reactions/"+name), 39, name)
	}
	assert.Equal(t, []string{"up", "like"}, column(asMember(t, one, "1"), "/members/1/reactions?", "reaction"))

	file := filepath.Join(t.TempDir(), "likes.csv")
	require.NoError(t, os.WriteFile(file, []byte("board_id,member_id\n1,0\n1,1\n"), 0o600))
	assert.Contains(t, stores.Command(t, "import", "board-likes", file).Stdout, "new: 1")
	assert.Zero(t, stores.Command(t, "verify").Status)
}
