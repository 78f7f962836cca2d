package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func (s suite) TestCreatingATargetAgainKeepsItsCount(t *testing.T, kind string) {
	shape := map[string]string{
		"board":   `{"id":%q,"like_count":%d,"view_count":0}`,
		"comment": `{"id":%q,"like_count":%d,"board_id":null}`,
	}[kind]
	target := unknown(kind)

	created := s.one.Do("PUT", target.Path(""), nil).Expect(http.StatusCreated)
	assert.JSONEq(t, fmt.Sprintf(shape, target.ID, 0), string(created.Body))
	s.one.Like(target, "ann")
	again := s.two.Do("PUT", target.Path(""), nil).Expect(http.StatusOK)
	assert.JSONEq(t, fmt.Sprintf(shape, target.ID, 1), string(again.Body))
	assert.JSONEq(t, fmt.Sprintf(shape, target.ID, 1), string(s.one.Get(target.Path("")).Body))
}

func (s suite) TestOneOfTenCreationsAtOnceIsTheFirst(t *testing.T, kind string) {
	target := unknown(kind)
	statuses := apptest.Concurrently(10, 10, func(i int) int { return s.server(i).Do("PUT", target.Path(""), nil).Status })
	assert.ElementsMatch(t, []int{201, 200, 200, 200, 200, 200, 200, 200, 200, 200}, statuses)
}

func (s suite) TestADeletedTargetTakesItsLikesAlong(t *testing.T, kind string) {
	target := s.create(kind)
	s.one.Like(target, "ann")
	s.two.Delete(target)
	s.one.Delete(target) // also if absent

	for _, route := range [][2]string{
		{"GET", ""}, {"GET", "/like"}, {"PUT", "/like"}, {"DELETE", "/like"}, {"POST", "/like/toggle"}, {"GET", "/likes"},
	} {
		s.one.As("ann").Do(route[0], target.Path(route[1]), nil).Problem(404, kind+"_not_found")
	}
	s.two.Create(target)
	assert.False(t, s.one.Liked(target, "ann").Liked)
	s.expectLikes(target, 0)
}

func (s suite) TestADeletedBoardTakesItsCommentsAlong(*testing.T) {
	board := s.create("board")
	own, other := s.one.CreateOn(board, unknown("comment")), s.one.CreateOn(s.create("board"), unknown("comment"))
	s.one.Like(own, "ann")
	s.one.Like(other, "ann")

	s.two.Delete(board)
	s.one.Get(own.Path("")).Problem(404, "comment_not_found")
	s.one.Get(board.Path("/comments")).Problem(404, "board_not_found")
	s.one.Do("POST", board.Path("/views"), nil).Problem(404, "board_not_found")
	s.expectLikes(other, 1)
	s.expectLikes(s.one.Create(own), 0)
}

func (s suite) TestADeleteDuringLikesLeavesNoneOfThem(t *testing.T, kind string) {
	target := s.create(kind)
	apptest.Concurrently(200, 20, func(i int) (none struct{}) {
		if i == 100 {
			s.one.Delete(target)
		} else if reply := s.server(i).As(member(i)).Do("PUT", target.Path("/like"), nil); reply.Status != http.StatusOK {
			reply.Problem(404, kind+"_not_found")
		}
		return none
	})
	s.two.Get(target.Path("")).Problem(404, kind+"_not_found")
	assert.Empty(t, apptest.ReadAll[like](s.two, s.two.Create(target).Path("/likes")))
}

func (s suite) TestACommentMovesWithItsLikes(t *testing.T) {
	from, to := s.create("board"), s.create("board")
	comment := s.one.CreateOn(from, unknown("comment"))
	s.one.Like(comment, "ann")
	moved := apptest.Counts{ID: comment.ID, BoardID: to.ID, LikeCount: 1}

	assert.Equal(t, moved, apptest.JSON[apptest.Counts](s.two.Do("PUT", comment.Path(""), map[string]string{"board_id": to.ID})))
	assert.Equal(t, moved, apptest.JSON[apptest.Counts](s.one.Do("PUT", comment.Path(""), nil)), "no body, no move")
	s.one.Delete(from)
	assert.Equal(t, moved, s.two.Read(comment))
}

func (s suite) TestACommentNeedsItsBoardToExist(t *testing.T) {
	board := s.create("board")
	old, fresh := s.one.CreateOn(board, unknown("comment")), unknown("comment")
	for _, comment := range []apptest.Target{old, fresh} {
		s.two.Do("PUT", comment.Path(""), map[string]string{"board_id": unique("board")}).Problem(404, "board_not_found")
	}
	assert.Equal(t, board.ID, s.one.Read(old).BoardID)
	s.one.Get(fresh.Path("")).Problem(404, "comment_not_found")
}
