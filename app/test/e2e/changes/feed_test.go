package changes_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestEveryPathThatChangesAReactionIsInTheFeed(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			stores, flags := apptest.NewStores(t), []string{"--like-mode", mode, "--view-mode", mode, "--flush-interval=20ms"}
			one, two := apptest.Serve(t, stores, flags...).Client, serveFeed(t, stores, flags...).Client
			var cursor string
			expect := func(want ...string) {
				t.Helper()
				var got []apptest.Change
				for end := time.Now().Add(apptest.Patience); len(got) < len(want) && time.Now().Before(end); {
					page := apptest.JSON[apptest.Page[apptest.Change]](call(two, "GET /changes?wait=1s&after="+cursor))
					got, cursor = append(got, page.Items...), page.NextCursor
				}
				require.Equal(t, want, brief(got))
			}
			call(one, "PUT /kinds/answer", answerKind).Expect(201)
			call(one, "PUT /targets/answer/5").Expect(201)
			board := one.Create(apptest.Board("15"))
			comment := one.CreateOn(board, apptest.Comment("7"))

			one.View(board)
			one.Like(board, "ann")
			one.Like(board, "ann")
			expect("member reaction_added board:15 ann like 1")
			two.Toggle(comment, "ann")
			expect("member reaction_added comment:7 ann like 1")
			one.Unlike(board, "ann")
			expect("member reaction_removed board:15 ann like 0")

			call(one.As("bob"), "PUT /targets/answer/5/reactions/up").Expect(200)
			call(two, "POST /batch", `{"writes":[{"action":"react","target":"answer:5","reaction":"down","member_id":"bob"}]}`).Expect(200)
			expect("member reaction_added answer:5 bob up 1", "member reaction_removed answer:5 bob up 0", "member reaction_added answer:5 bob down 1")

			importText(t, stores, "board-likes", "board_id,member_id,liked_at\n15,bob,2020-01-02\n15,cy,2020-01-01\n")
			expect("import reaction_added board:15 cy like 1", "import reaction_added board:15 bob like 2")
			importText(t, stores, "reactions", "kind,target_id,member_id,reaction,reacted_at\nanswer,5,cy,love,2021-01-01\nanswer,5,bob,down,2021-01-01\n")
			expect("import reaction_removed answer:5 bob down 0", "import reaction_added answer:5 bob down 1", "import reaction_added answer:5 cy love 1")

			call(one, "DELETE /members/cy").Expect(204)
			expect("erasure reaction_removed answer:5 cy love 0", "erasure reaction_removed board:15 cy like 1")

			one.Delete(apptest.Board("never"))
			one.Delete(board)
			call(one, "DELETE /targets/answer/5").Expect(204)
			expect("delete target_deleted comment:7", "delete target_deleted board:15", "delete target_deleted answer:5")
			rest, _ := one.Changes(cursor)
			assert.Empty(t, rest)
		})
	}
}

func TestAChangeHasTheDocumentedFields(t *testing.T) {
	t.Parallel()
	api := serveFeed(t, apptest.NewStores(t)).Client
	call(api, "PUT /kinds/answer", answerKind).Expect(201)
	call(api, "PUT /targets/answer/5", `{"owner":"ann"}`).Expect(201)
	api.Like(api.Create(apptest.Board("15")), "bob")
	call(api, "POST /batch", `{"writes":[{"action":"react","target":"answer:5","reaction":"bookmark","member_id":"b\"o,b","at":"2020-01-02T03:04:05.678Z"}]}`).Expect(200)
	call(api, "DELETE /targets/answer/5").Expect(204)

	changes, next := api.Changes("")
	require.Len(t, changes, 3)
	assert.Equal(t, changes[2].ID, next)
	assert.WithinDuration(t, time.Now(), changes[1].At, apptest.Patience)
	assert.WithinDuration(t, changes[0].At, changes[0].ReactedAt, apptest.Patience)
	body := regexp.MustCompile(`"(id|at|next_cursor)":"[^"]+"`).ReplaceAllString(string(call(api, "GET /changes?after="+changes[0].ID).Body), `"$1":""`)
	assert.JSONEq(t, `{"next_cursor":"","items":[
		{"id":"","type":"reaction_added","cause":"member","at":"","kind":"answer","target_id":"5","owner":"ann",
		 "reaction":"bookmark","private":true,"member_id":"b\"o,b","reacted_at":"2020-01-02T03:04:05.678Z","count":1,"notify":false},
		{"id":"","type":"target_deleted","cause":"delete","at":"","kind":"answer","target_id":"5","owner":"ann"}]}`, body)
	assert.Contains(t, string(call(api, "GET /changes?limit=1").Body), `"owner":null`)
}

func TestPagesOfAnySizeGiveEachChangeOnce(t *testing.T) {
	t.Parallel()
	api := serveFeed(t, apptest.NewStores(t)).Client
	api.Create(apptest.Board("15"))
	var want []string
	for _, size := range []int{1, 7, 2, 12} {
		var writes []map[string]string
		for range size {
			member := fmt.Sprintf("m%02d", len(want))
			writes = append(writes, map[string]string{"action": "react", "target": "board:15", "member_id": member})
			want = append(want, fmt.Sprintf("member reaction_added board:15 %s like %d", member, len(want)+1))
		}
		call(api, "POST /batch", map[string]any{"writes": writes}).Expect(200)
	}
	for _, limit := range []int{1, 2, 5, 8, 22, 23} {
		var got []apptest.Change
		for cursor, more := "", true; more; {
			page := apptest.JSON[apptest.Page[apptest.Change]](call(api, "GET /changes?limit="+strconv.Itoa(limit)+"&after="+cursor))
			require.Len(t, page.Items, min(limit, len(want)-len(got)))
			require.NotEmpty(t, page.NextCursor)
			got, cursor, more = append(got, page.Items...), page.NextCursor, len(page.Items) > 0
		}
		assert.Equal(t, want, brief(got), "limit %d", limit)
	}
}

func TestTheFeedIsOffUntilAskedForAndForgetsWhenTurnedOff(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := apptest.Serve(t, stores).Client
	board := api.Create(apptest.Board("15"))
	kept := func() (rows int) {
		require.NoError(t, stores.DB(t).Get(&rows, `SELECT count(*) FROM likelock.changes`))
		return rows
	}
	api.Like(board, "ann")
	call(api, "GET /changes").Problem(409, "changes_off")
	call(api, "GET /changes?after=now&wait=5s").Problem(409, "changes_off")
	call(api, "DELETE /changes").Expect(204)
	assert.Zero(t, kept())

	call(api, "PUT /changes", `{"retention":"1h"}`).Expect(204)
	api.Like(board, "bob")
	_, now := api.Changes("now")
	api.Like(board, "cy")
	call(api, "PUT /changes", `{"retention":"90d"}`).Expect(204)
	changes, cursor := api.Changes(now)
	assert.Equal(t, []string{"member reaction_added board:15 cy like 3"}, brief(changes))

	call(api, "DELETE /changes").Expect(204)
	assert.Zero(t, kept())
	call(api, "GET /changes?after="+cursor).Problem(409, "changes_off")
	api.Like(board, "di")
	call(api, "PUT /changes", `{"retention":"1h"}`).Expect(204)
	call(api, "GET /changes?after="+cursor).Problem(410, "cursor_expired")
}

func TestBadCallsOfTheFeedAndTheRankingsNameTheirCause(t *testing.T) {
	t.Parallel()
	api := serveFeed(t, apptest.NewStores(t)).Client
	api.Create(apptest.Board("15"))
	for body, cause := range map[string]string{
		`{}`: "retention", `{"retention":"59m"}`: "retention", `{"retention":"91d"}`: "retention", `{"retention":7}`: "retention", `{"retension":"7d"}`: "retension",
	} {
		assert.Contains(t, call(api, "PUT /changes", body).Problem(400, "invalid_request").Detail, cause, body)
	}
	for path, cause := range map[string]string{
		"/changes?after=x": "after", "/changes?limit=1001": "limit", "/changes?wait=31s": "wait", "/changes?wait=20": "wait", "/changes?cursor=1": "cursor",
		"/rankings/targets?window=2h": "window", "/rankings/targets?by=Like": "reaction", "/rankings/targets?limit=0": "limit", "/rankings/targets?tags=go": "tags",
		"/targets/board/15/stats?days=401": "days", "/members/ann/received?kind=A": "kind",
	} {
		assert.Contains(t, call(api, "GET "+path).Problem(400, "invalid_request").Detail, cause, path)
	}
	call(api, "GET /changes?after=99-abc").Problem(410, "cursor_expired")
	call(api, "GET /rankings/targets?kind=photo").Problem(404, "kind_not_found")
	call(api, "GET /rankings/targets?by=up").Problem(404, "reaction_not_found")
	call(api, "GET /targets/board/16/stats").Problem(404, "target_not_found")
	call(api, "GET /members/ann/received?kind=photo").Problem(404, "kind_not_found")
}

func TestAWaitingReaderHearsOfAnotherServersWriteWithoutRedis(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	one, two := serveFeed(t, stores), apptest.Serve(t, stores)
	board := one.Create(apptest.Board("15"))
	redis.Kill()

	empty := apptest.JSON[apptest.Page[apptest.Change]](call(two.Client, "GET /changes?after=now&wait=300ms"))
	assert.Empty(t, empty.Items)
	heard := make(chan apptest.Reply)
	go func() { heard <- call(two.Client, "GET /changes?wait=30s&after="+empty.NextCursor) }()
	one.Like(board, "ann")
	assert.Equal(t, []string{"member reaction_added board:15 ann like 1"}, brief(apptest.JSON[apptest.Page[apptest.Change]](<-heard).Items))
}

// The open transaction drew its serial first and commits last, which is how a reader of a sequence skips a row.
func TestALongTransactionNeitherStallsTheFeedNorIsSkipped(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := serveFeed(t, stores).Client
	api.Create(apptest.Board("slow"))
	fast := api.Create(apptest.Board("fast"))
	tx := stores.DB(t).MustBegin()
	defer tx.Rollback() //nolint:errcheck // It has committed, unless the test failed.
	tx.MustExec(`SELECT likelock.write(
		server_epoch => (SELECT epoch FROM likelock.mode), kinds_seen => NULL, bans_seen => NULL, begin_by => NULL,
		cause => 'member', new_version => NULL, kinds => '{board}', ids => '{slow}', new_views => '{0}',
		expected_states => '{open}', expected_owners => '{}', emoji_needs => '{}', slots => '{1}', members => '{ann}', removals => '{""}',
		adders => '{1}', additions => '{like}', addition_times => '{}', addition_timings => '{}', added_reactions => '{board like}')`)

	api.Like(fast, "bob")
	changes, cursor := api.Changes("")
	assert.Equal(t, []string{"member reaction_added board:fast bob like 1"}, brief(changes))
	require.NoError(t, tx.Commit())
	changes, _ = api.Changes(cursor)
	assert.Equal(t, []string{"member reaction_added board:slow ann like 1"}, brief(changes))
}

func TestACursorExpiresWithTheChangesThatFollowIt(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	api := serveFeed(t, stores).Client
	board := api.Create(apptest.Board("15"))
	for _, member := range []string{"ann", "bob", "cy"} {
		api.Like(board, member)
	}
	all, _ := api.Changes("")
	db := stores.DB(t)
	db.MustExec(`UPDATE likelock.changes SET at = at - interval '7 days 1 minute' WHERE position <= 2`)
	require.Eventually(t, func() bool {
		var rows int
		return db.Get(&rows, `SELECT count(*) FROM likelock.changes`) == nil && rows == 1
	}, apptest.Patience, poll)

	call(api, "GET /changes?after="+all[0].ID).Problem(410, "cursor_expired")
	for _, after := range []string{"", all[1].ID} {
		changes, _ := api.Changes(after)
		assert.Equal(t, all[2:], changes)
	}
}
