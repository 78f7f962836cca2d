package reactions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestALockedOrHiddenTargetHoldsOnEveryRoute(t *testing.T) {
	inEachMode(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /kinds/board", answerKind).Expect(200)
		board := one.Create(apptest.Board("1"))
		comment := one.CreateOn(board, apptest.Comment("c"))
		ann, bob := asMember(t, two, "ann"), asMember(t, two, "bob")
		two.Like(board, "ann")
		two.Like(board, "cat")
		two.Like(comment, "cat")
		call(ann, "PUT /targets/board/1/reactions/up").Expect(200)

		call(one, "PUT /targets/board/1", `{"state":"locked"}`).Expect(200)
		for _, request := range []string{"PUT /boards/1/like", "POST /boards/1/like/toggle", "PUT /targets/board/1/reactions/like", "PUT /targets/board/1/reactions/up"} {
			call(bob, request).Problem(409, "target_locked")
			call(two.As("bob"), request).Problem(409, "target_locked")
		}
		call(ann, "PUT /targets/board/1/reactions/down").Problem(409, "target_locked")
		assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 2}, two.Like(board, "ann"))
		assert.Equal(t, apptest.LikeState{Changed: true, LikeCount: 1}, two.Toggle(board, "cat"))
		assert.Equal(t, 1, bob.View(board).ViewCount)
		call(bob, "PUT /comments/c/like").Problem(409, "target_locked")
		assert.Equal(t, "locked <nil> 1 map[down:0 like:1 love:0 up:1] [like up]",
			fields(call(ann, "GET /targets/board/1"), "state", "own_state", "view_count", "reactions", "mine"))

		call(one, "PUT /targets/board/1", `{"state":"hidden"}`).Expect(200)
		assert.True(t, two.Like(board, "dan").Changed, "the API key may still react")
		for _, member := range []apptest.Client{ann, bob} { // Bob's view would be a repeat.
			for _, request := range []string{"GET /boards/1", "GET /boards/1/like", "PUT /boards/1/like", "DELETE /boards/1/like", "POST /boards/1/views"} {
				call(member, request).Problem(404, "board_not_found")
			}
			for _, request := range []string{"GET /targets/board/1", "DELETE /targets/board/1/reactions/up", "POST /targets/board/1/views"} {
				call(member, request).Problem(404, "target_not_found")
			}
		}
		expect(t, call(ann, "GET /counts?board=1&target=board:1"), 200, `{"boards":[],"comments":[],"targets":[]}`)
		assert.Empty(t, column(ann, "/members/ann/likes?", "id"))
		assert.Empty(t, column(ann, "/members/ann/reactions?", "id"))
		assert.Equal(t, []string{"1"}, column(one, "/members/ann/likes?", "id"))
		call(ann, "GET /comments/c").Problem(404, "comment_not_found")

		call(one, "PUT /targets/board/1", `{"state":"open"}`).Expect(200)
		assert.Equal(t, apptest.Counts{ID: "1", LikeCount: 2, ViewCount: 2, Liked: true, Counted: true}, ann.View(board))
		assert.Equal(t, 2, bob.Like(comment, "bob").LikeCount)
	})
}

func TestABanHoldsOnEveryRouteAndOutlivesAnErasure(t *testing.T) {
	inEachMode(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /kinds/board", answerKind).Expect(200)
		board, other := one.Create(apptest.Board("1")), one.Create(apptest.Board("2"))
		two.Like(board, "spam")
		two.Like(other, "spam")
		call(one, "PUT /members/spam/ban").Expect(204)
		call(one, "PUT /members/eggs/ban").Expect(204)
		// PostgreSQL checks a durable write, so the other server need not have heard of the ban.
		call(two.As("spam"), "PUT /targets/board/1/reactions/up").Problem(403, "member_banned")

		for _, caller := range []apptest.Client{two.As("spam"), asMember(t, two, "spam")} {
			for _, request := range []string{"PUT /boards/1/like", "POST /boards/1/views", "POST /targets/board/1/views"} {
				call(caller, request).Problem(403, "member_banned")
			}
			call(caller, "POST /searches", `{"keyword":"pills"}`).Problem(403, "member_banned")
		}
		assert.True(t, two.Toggle(board, "spam").Changed, "a reaction can be taken back")
		call(two.As("spam"), "POST /boards/1/like/toggle").Problem(403, "member_banned")

		call(two, "DELETE /members/spam").Expect(204)
		assert.Zero(t, one.Read(other).LikeCount)
		assert.Equal(t, []string{"eggs", "spam"}, column(one, "/bans?", "member_id"))
		call(one, "DELETE /members/spam/ban").Expect(204)
		assert.Eventually(t, func() bool { return call(two.As("spam"), "PUT /boards/1/like").Status == 200 }, apptest.Patience, 50*time.Millisecond)
		call(two.As("eggs"), "PUT /boards/1/like").Problem(403, "member_banned")
	})
}

func TestLiftingABanMakesNoServerReadAllBans(t *testing.T) {
	stores, one, two := serveTwo(t)
	one.Create(apptest.Board("1"))
	awaitLike := func(c apptest.Client, member string, status int) {
		t.Helper()
		assert.Eventually(t, func() bool { return call(c.As(member), "PUT /boards/1/like").Status == status },
			apptest.Patience, 20*time.Millisecond, member)
	}
	for _, member := range []string{"kept", "lifted"} {
		call(one, "PUT /members/"+member+"/ban").Expect(204)
	}
	awaitLike(two, "lifted", 403)
	// Only a server that read all bans again would learn of this.
	stores.DB(t).MustExec(`UPDATE likelock.bans SET member_id = 'renamed' WHERE member_id = 'kept'`)

	call(one, "DELETE /members/lifted/ban").Expect(204)
	for _, server := range []apptest.Client{one, two} {
		awaitLike(server, "lifted", 200)
		call(server.As("kept"), "PUT /boards/1/like").Problem(403, "member_banned")
	}
}
