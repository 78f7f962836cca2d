package reactions_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const longAgo = "2024-06-08T06:04:05.123456Z"

// checkFeed replays the whole feed, compares it with what is stored, and gives its causes.
func checkFeed(t *testing.T, stores apptest.Stores, c apptest.Client) (causes map[string]int) {
	t.Helper()
	result := stores.Command(t, "verify") // It also flushes.
	require.Zero(t, result.Status, result.Stdout+result.Stderr)
	changes, _ := c.Changes("")
	replay, causes := apptest.Replay{}, map[string]int{}
	for _, change := range changes {
		require.NoError(t, replay.Apply(change))
		causes[change.Cause]++
		assert.False(t, change.Notify && change.Cause != "member", change)
	}
	var stored []string
	require.NoError(t, stores.DB(t).Select(&stored, `SELECT concat_ws(' ', kind, target_id, reaction, member_id) FROM likelock.reactions`))
	assert.ElementsMatch(t, stored, replay.Lines())
	return causes
}

func TestAVoidSetsReactionsAsideAndGivesThemBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /changes", `{"retention":"1h"}`).Expect(204)
		call(one, "PUT /kinds/answer", answerKind).Expect(201)
		for _, target := range []string{"board/1", "answer/1", "answer/2", "answer/3", "answer/4"} {
			call(one, "PUT /targets/"+target, `{"owner":"author"}`).Expect(201)
		}
		call(one, "PUT /targets/board/2", `{"owner":"other"}`).Expect(201)
		writeAll(one, "spam react board:1", "spam react board:2", "spam react answer:1 up "+longAgo, "spam react answer:1 bookmark",
			"spam react answer:2 up", "spam react answer:3 up", "spam react answer:4 love "+longAgo, "ann react answer:1 down")
		apptest.Await(t, []string{"spam 5 4", "ann 1 -1"}, func() []string {
			return items(call(two, "GET /members/author/received/from"), "member_id", "count", "score")
		})
		assert.Equal(t, []string{"author 2 2"}, items(call(two, "GET /members/spam/given/to?kind=answer&since=2025-01-01T00:00:00Z"), "member_id", "count", "score"))
		apptest.Await(t, "false 7 0", func() string { return fields(call(two, "GET /members/spam"), "banned", "reactions", "targets") })

		call(one, "PUT /targets/answer/1", `{"state":"locked"}`).Expect(200)
		const ring = `{"member_id":"spam","owner":"author","reason":"a ring\nof one"}`
		assert.Equal(t, "5 held a ring\nof one", fields(call(two, "PUT /voids/a%2Fb", ring).Expect(201), "reactions", "state", "reason"))
		assert.Equal(t, "-1", fields(call(one, "GET /members/author/received"), "score"))
		assert.Equal(t, []int{0, 1}, []int{one.Read(apptest.Board("1")).LikeCount, one.Read(apptest.Board("2")).LikeCount})
		apptest.Await(t, nil, func() []string { return items(call(one, "GET /rankings/targets?kind=answer&by=up&window=all"), "id") })
		call(one, "DELETE /kinds/answer/reactions/love").Problem(409, "kind_conflict")

		writeAll(one, "spam react answer:2 down", "spam react answer:4 love")
		call(one, "DELETE /targets/answer/3").Expect(204)
		call(one, "PUT /voids/a%2Fb", ring).Expect(200)
		call(one, "PUT /voids/a%2Fb", `{"member_id":"spam"}`).Problem(409, "void_conflict")
		assert.Equal(t, "0", fields(call(one, "PUT /voids/later", `{"member_id":"ann","since":"2999-01-01T00:00:00Z"}`), "reactions"))
		assert.Equal(t, []string{"later", "a/b"}, column(one, "/voids?", "id"))
		assert.Equal(t, []string{"a/b"}, column(one, "/voids?member_id=spam&", "id"))

		call(one, "DELETE /voids/a%2Fb").Expect(204)
		call(two, "DELETE /voids/a%2Fb").Expect(204)
		call(two, "GET /voids/a%2Fb").Problem(404, "void_not_found")
		assert.True(t, two.Liked(apptest.Board("1"), "spam").Liked)
		assert.ElementsMatch(t, []string{"1 up", "1 bookmark", "2 down", "4 love"}, column(two, "/members/spam/reactions?kind=answer&", "id", "reaction"))
		assert.Equal(t, []string{longAgo}, column(two, "/targets/answer/1/reactions/up?", "reacted_at"))
		assert.NotEqual(t, []string{longAgo}, column(two, "/targets/answer/4/reactions/love?", "reacted_at"), "the member has made it again")
		causes := checkFeed(t, stores, one)
		assert.Equal(t, []int{5, 2}, []int{causes["void"], causes["restore"]})

		call(one, "PUT /voids/all", `{"member_id":"spam"}`).Expect(201)
		call(one, "DELETE /members/spam").Expect(204)
		call(one, "GET /voids/all").Problem(404, "void_not_found")
		var left int
		require.NoError(t, stores.DB(t).Get(&left, `SELECT count(*) FROM likelock.voided_reactions`))
		assert.Zero(t, left)
	})
}

func TestAVoidOrARestoreThatIsCutShortGoesOnWhenItIsRepeated(t *testing.T) {
	stores, one, two := serveTwo(t, "--lock-wait=300ms")
	db := stores.DB(t)
	apptest.Fill(db, `SELECT n AS id, 'spam' AS member_id FROM generate_series(100, 599) n`)
	whileOneIsHeld := func(request string, body any, state string, held int) {
		tx := db.MustBegin()
		tx.MustExec(`SELECT FROM likelock.stored_targets WHERE id = '300' FOR UPDATE`)
		call(one, request, body).Problem(504, "outcome_unknown")
		require.NoError(t, tx.Rollback())
		assert.Equal(t, fmt.Sprint(state, " ", held), fields(call(two, "GET /voids/v"), "state", "reactions"))
		assert.Zero(t, stores.Command(t, "verify").Status)
	}
	const body = `{"member_id":"spam"}`
	whileOneIsHeld("PUT /voids/v", body, "taking", 499)
	one.Like(apptest.Board("100"), "spam") // It is later than the void.
	assert.Equal(t, "500", fields(call(two, "PUT /voids/v", body).Expect(200), "reactions"))

	whileOneIsHeld("DELETE /voids/v", nil, "restoring", 1)
	call(two, "PUT /voids/v", body).Problem(409, "void_conflict")
	call(two, "POST /members/spam/merge", `{"into":"anna"}`).Expect(204) // It finishes the restore first.
	assert.Equal(t, "500 0", fields(call(two, "GET /members/anna"), "reactions", "voids"))
}

func TestAnOwnerIsNotifiedOnceOfEachWelcomeReaction(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /changes", `{"retention":"1h"}`).Expect(204)
		call(one, "PUT /kinds/answer", answerKind).Expect(201)
		call(one, "PUT /targets/answer/1", `{"owner":"cy"}`).Expect(201)
		call(one, "PUT /targets/board/1", `{"owner":"cy"}`).Expect(201)
		call(one, "PUT /targets/board/2").Expect(201)
		cursor := ""
		notified := func(writes ...string) (lines []string) {
			for _, write := range writes {
				assert.Equal(t, []string{"ok"}, writeAll(two, write))
			}
			require.Zero(t, stores.Command(t, "verify").Status) // It flushes.
			var changes []apptest.Change
			changes, cursor = one.Changes(cursor)
			for _, change := range changes {
				if change.Notify {
					lines = append(lines, change.Member+" "+change.Reaction)
				}
			}
			return lines
		}
		assert.ElementsMatch(t, []string{"ann up", "ann love", "ann like"}, notified(
			"ann react answer:1 up", "ann react answer:1 down", "ann react answer:1 up", "ann react answer:1 love", "ann react answer:1 bookmark",
			"cy react answer:1 up", "bob react answer:1 up "+longAgo, "bob react board:1 like "+longAgo, "ann react board:1", "ann react board:2"))
		again := []string{"ann unreact answer:1 love", "ann react answer:1 love"}
		assert.Equal(t, []string{"dee up"}, notified(append(again, "ann unreact board:1", "ann react board:1", "dee react answer:1 up")...))

		// Once the feed has forgotten a reaction, it is news again.
		notified(again[0])
		db := stores.DB(t)
		db.MustExec(`UPDATE likelock.changes SET at = at - interval '2 hours'`)
		apptest.Await(t, 0, func() (n int) {
			call(one, "GET /changes")
			assert.NoError(t, db.Get(&n, `SELECT count(*) FROM likelock.change_digests`))
			return n
		})
		assert.Equal(t, []string{"ann love"}, notified(again[1]))
	})
}
