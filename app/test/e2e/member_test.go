package e2e

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func memberPath(id string) string { return "/api/v1/members/" + url.PathEscape(id) }

// likedBy pages through a member's likes. An item's kind and id are a Target's fields.
func (s suite) likedBy(id, query string) []apptest.Target {
	s.t.Helper()
	return apptest.ReadAll[apptest.Target](s.two, memberPath(id)+"/likes?limit=2"+query)
}

func (s suite) erase(id string) {
	s.t.Helper()
	s.two.Do("DELETE", memberPath(id), nil).Expect(http.StatusNoContent)
}

func (s suite) TestAMembersLikesAreListedNewestFirstAndByKind(t *testing.T) {
	ann := unique("team/ann")
	assert.Empty(t, s.likedBy(ann, ""))

	a, b, c, d, e := s.create("board"), s.create("comment"), s.create("comment"), s.create("board"), s.create("board")
	for i, target := range []apptest.Target{e, b, a, c, d} {
		s.server(i).Like(target, ann)
		s.server(i).Like(target, "bob")
	}
	s.settled(func(t assert.TestingT) {
		assert.Equal(t, []apptest.Target{d, c, a, b, e}, s.likedBy(ann, ""))
		assert.Equal(t, []apptest.Target{d, a, e}, s.likedBy(ann, "&kind=board"))
		assert.Equal(t, []apptest.Target{c, b}, s.likedBy(ann, "&kind=comment"))
	})
}

func (s suite) TestAMembersLikesWithOneTimeAreEachListedOnce(t *testing.T) {
	ann := unique("ann")
	var targets []apptest.Target
	for range 3 {
		board := s.create("board")
		targets = append(targets, board, s.one.Create(apptest.Comment(board.ID)))
	}
	for _, target := range targets {
		s.one.Like(target, ann)
	}
	s.settled(func(t assert.TestingT) { assert.Len(t, s.likedBy(ann, ""), len(targets)) })
	s.stores.DB(t).MustExec(`UPDATE likelock.stored_reactions SET reacted_at = '2020-01-02Z' WHERE member_id = $1`, ann)
	assert.ElementsMatch(t, targets, s.likedBy(ann, ""))
}

func (s suite) TestAnErasedMemberIsForgottenAndMayLikeAgain(t *testing.T, kind string) {
	ann, target := unique("ann"), s.create(kind)
	s.erase(ann) // also if unknown
	s.one.Like(target, ann)
	s.one.Like(target, "bob")

	s.erase(ann)
	assert.Equal(t, apptest.LikeState{LikeCount: 1}, s.one.Liked(target, ann))
	assert.Empty(t, s.likedBy(ann, ""))
	assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 2}, s.one.Like(target, ann))
	s.expectLikes(target, 2)
}

func (s suite) TestErasingAMemberDuringAHammerLowersExactlyTheirCounts(t *testing.T) {
	const each = 150
	ann := unique("ann")
	var targets []apptest.Target
	for i := range 6 {
		targets = append(targets, s.create(kinds[i%2]))
	}
	for _, target := range targets[:4] { // the last board and comment never had her like
		s.one.Like(target, ann)
	}

	requests := each * len(targets)
	apptest.Concurrently(requests, 35, func(i int) apptest.LikeState {
		if i == requests/3 {
			s.erase(ann)
		}
		round := i / len(targets)
		return s.server(round).Like(targets[i%len(targets)], member(round))
	})
	for _, target := range targets {
		s.expectLikes(target, each)
	}
	assert.Empty(t, s.likedBy(ann, ""))
}
