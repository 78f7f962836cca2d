package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func changes(replies []apptest.LikeState) (changed int) {
	for _, reply := range replies {
		if reply.Changed {
			changed++
		}
	}
	return changed
}

func (s suite) TestARepeatedLikeOrUnlikeChangesNothing(t *testing.T, kind string) {
	target := s.create(kind)
	for i, step := range []struct{ method, path, reply string }{
		{"GET", "/like", `{"liked":false,"like_count":0}`},
		{"PUT", "/like", `{"liked":true,"changed":true,"like_count":1}`},
		{"PUT", "/like", `{"liked":true,"changed":false,"like_count":1}`},
		{"GET", "/like", `{"liked":true,"like_count":1}`},
		{"DELETE", "/like", `{"liked":false,"changed":true,"like_count":0}`},
		{"DELETE", "/like", `{"liked":false,"changed":false,"like_count":0}`},
		{"GET", "/like", `{"liked":false,"like_count":0}`},
		{"POST", "/like/toggle", `{"liked":true,"changed":true,"like_count":1}`},
		{"POST", "/like/toggle", `{"liked":false,"changed":true,"like_count":0}`},
	} {
		reply := s.server(i).As("ann").Do(step.method, target.Path(step.path), nil).Expect(http.StatusOK)
		assert.JSONEq(t, step.reply, string(reply.Body), "step %d", i)
		assert.Equal(t, "no-store", reply.Header.Get("Cache-Control"), "step %d", i)
	}
	s.expectLikes(target, 0)
}

func (s suite) TestALikeIsOneMembersOwn(t *testing.T, kind string) {
	target := s.create(kind)
	s.one.Like(target, "ann")
	assert.Equal(t, apptest.LikeState{LikeCount: 1}, s.two.Liked(target, "bob"))
	assert.Equal(t, apptest.LikeState{LikeCount: 1}, s.two.Unlike(target, "bob"))
	assert.True(t, s.two.As("ann").Read(target).Liked)
	assert.False(t, s.two.As("bob").Read(target).Liked)
}

func (s suite) TestABoardAndACommentWithOneIDAreSeparate(*testing.T) {
	board := s.create("board")
	comment := s.one.Create(apptest.Comment(board.ID))
	s.two.Like(board, "ann")
	s.expectLikes(board, 1)
	s.expectLikes(comment, 0)
}

func (s suite) TestAHundredMembersGetTheCountsOneToAHundred(t *testing.T, kind string) {
	target := s.create(kind)
	expectEachCountOnce(t, likeCounts(s.likeAll(target, 100, 35)))
	s.expectLikes(target, 100)
}

func (s suite) TestAHundredViewsGiveAHundred(t *testing.T) {
	board := s.create("board")
	expectEachCountOnce(t, apptest.Concurrently(100, 35, func(i int) int {
		reply := s.server(i).View(board)
		assert.True(t, reply.Counted)
		return reply.ViewCount
	}))
	assert.Equal(t, apptest.Counts{ID: board.ID, ViewCount: 100}, s.two.Read(board))

	db := s.stores.DB(t)
	s.settled(func(t assert.TestingT) {
		var stored int
		assert.NoError(t, db.Get(&stored, "SELECT view_count FROM likelock.boards WHERE id = $1", board.ID))
		assert.Equal(t, 100, stored)
	})
}

func (s suite) TestAViewGivesTheWholeBoard(t *testing.T) {
	board := s.create("board")
	s.one.Like(board, "ann")
	assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: 1, ViewCount: 1, Liked: true, Counted: true},
		s.two.As("ann").View(board))
	assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: 1, ViewCount: 2, Counted: true},
		s.one.As("bob").View(board))
}

func (s suite) TestTenLikesAtOnceByOneMemberCountOnce(t *testing.T, kind string) {
	target := s.create(kind)
	replies := apptest.Concurrently(10, 10, func(i int) apptest.LikeState { return s.server(i).Like(target, "ann") })
	assert.Equal(t, 1, changes(replies))
	s.expectLikes(target, 1)
}

func (s suite) TestTenUnlikesAtOnceByOneMemberTakeOnlyTheirLike(t *testing.T, kind string) {
	target := s.create(kind)
	s.likeAll(target, 5, 1)
	s.one.Like(target, "ann")
	replies := apptest.Concurrently(10, 10, func(i int) apptest.LikeState { return s.server(i).Unlike(target, "ann") })
	assert.Equal(t, 1, changes(replies))
	s.expectLikes(target, 5)
}

func (s suite) TestAHundredAndOneTogglesAtOnceLeaveItLiked(t *testing.T, kind string) {
	target := s.create(kind)
	seen := map[apptest.LikeState]int{}
	for _, reply := range apptest.Concurrently(101, 101, func(i int) apptest.LikeState {
		return s.server(i).Toggle(target, "ann")
	}) {
		seen[reply]++
	}
	assert.Equal(t, map[apptest.LikeState]int{{Liked: true, Changed: true, LikeCount: 1}: 51, {Changed: true}: 50}, seen)
	assert.True(t, s.two.Liked(target, "ann").Liked)
	s.expectLikes(target, 1)
}

func (s suite) TestLikesOfAnUnknownTargetFailAloneInTheirBatch(_ *testing.T, kind string) {
	missing, present := unknown(kind), s.create(kind)
	apptest.Concurrently(40, 40, func(i int) (none struct{}) {
		if i < 20 {
			s.server(i).As(member(i)).Do("PUT", missing.Path("/like"), nil).Problem(404, kind+"_not_found")
		} else {
			s.server(i).Like(present, member(i))
		}
		return none
	})
	s.expectLikes(present, 20)
	s.expectLikes(s.one.Create(missing), 0)
}

func (s suite) TestAutoCreateMakesOneTargetOfTwentyFirstLikes(t *testing.T) {
	auto := newSuite(t, s.mode, s.stores, "--auto-create")
	for _, kind := range kinds {
		target := unknown(kind)
		auto.one.Get(target.Path("")).Problem(404, kind+"_not_found") // no GET writes
		expectEachCountOnce(t, likeCounts(auto.likeAll(target, 20, 20)))
		auto.expectLikes(target, 20)
	}
	assert.Equal(t, 1, auto.two.View(unknown("board")).ViewCount, "a first view creates its board too")
}
