package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// like is an item in the list of a target's likes.
type like struct {
	MemberID string    `json:"member_id"`
	LikedAt  time.Time `json:"liked_at"`
}

func likers(likes []like) []string { return pluck(likes, func(l like) string { return l.MemberID }) }

// listIDs pages through a list of boards or comments.
func (s suite) listIDs(path string) []string {
	s.t.Helper()
	return pluck(apptest.ReadAll[apptest.Counts](s.two, path), func(c apptest.Counts) string { return c.ID })
}

func (s suite) TestCountsComeInTheOrderAskedWithoutUnknownIDs(t *testing.T) {
	first, second := s.create("board"), s.create("board")
	comment := s.one.CreateOn(first, unknown("comment"))
	s.one.Like(second, "ann")
	s.one.Like(comment, "bob")
	s.one.View(first)

	path := fmt.Sprintf("/api/v1/counts?board=%s&comment=%s&board=%s&board=%s", second.ID, comment.ID, unique("board"), first.ID)
	assert.JSONEq(t, fmt.Sprintf(`{
		"boards": [
			{"id":%[2]q,"like_count":1,"view_count":0,"liked":true},
			{"id":%[1]q,"like_count":0,"view_count":1,"liked":false}],
		"comments": [{"id":%[3]q,"board_id":%[1]q,"like_count":1,"liked":false}]}`, first.ID, second.ID, comment.ID),
		string(s.two.As("ann").Get(path).Body))
	assert.NotContains(t, string(s.two.Get(path).Expect(http.StatusOK).Body), "liked", "with no member")
}

func (s suite) TestCountsTakeTwoHundredIDsAndNoMore(t *testing.T) {
	path := "/api/v1/counts?"
	for i := range 200 {
		path += fmt.Sprintf("%s=%0255d&", kinds[i%2], i)
	}
	assert.JSONEq(t, `{"boards":[],"comments":[]}`, string(s.one.Get(path).Body))
	assert.Contains(t, s.one.Get(path+"board=1").Problem(400, "invalid_request").Detail, "200")
}

func (s suite) TestLikesAreListedNewestFirst(t *testing.T, kind string) {
	target := s.create(kind)
	path := target.Path("/likes")
	assert.JSONEq(t, `{"items":[],"next_cursor":null}`, string(s.one.Get(path).Body))

	began := time.Now().Add(-time.Second)
	for i, id := range []string{"bob", "ann", "gone", "cy"} {
		s.server(i).Like(target, id)
	}
	s.one.Unlike(target, "gone")
	s.one.Like(target, "bob") // a repeat keeps its first time
	s.settled(func(t assert.TestingT) {
		likes := apptest.ReadAll[like](s.two, path+"?limit=2")
		assert.Equal(t, []string{"cy", "ann", "bob"}, likers(likes))
		for _, like := range likes {
			assert.WithinRange(t, like.LikedAt, began, time.Now())
			assert.Equal(t, time.UTC, like.LikedAt.Location())
		}
	})
}

func (s suite) TestAPageHoldsFiftyUnlessAskedAndTwoHundredAtMost(t *testing.T) {
	board := s.create("board")
	s.likeAll(board, 200, 20)
	s.expectLikes(board, 200)
	path := board.Path("/likes")

	assert.Len(t, apptest.ReadPage[like](s.one, path, "").Items, 50)
	full := apptest.ReadPage[like](s.one, path+"?limit=200", "")
	assert.Len(t, full.Items, 200)
	assert.Empty(t, full.NextCursor, "a last page that is just full")
	assert.Contains(t, s.one.Get(path+"?limit=201").Problem(400, "invalid_request").Detail, "200")
}

func (s suite) TestBadListParametersAreRefused(*testing.T) {
	board := s.create("board")
	lists := []string{"/api/v1/boards", board.Path("/likes"), board.Path("/comments"), memberPath("ann") + "/likes"}
	for _, list := range lists {
		for _, query := range []string{"limit=0", "limit=-1", "limit=ten", "cursor=nonsense", "cursor=%00"} {
			s.one.Get(list+"?"+query).Problem(400, "invalid_request")
		}
	}
	s.one.Get("/api/v1/boards?sort=newest").Problem(400, "invalid_request")
	s.one.Get(board.Path("/comments?sort=views")).Problem(400, "invalid_request")
	s.one.Get(memberPath("ann")+"/likes?kind=post").Problem(400, "invalid_request")
}

func (s suite) TestPagingWhileLikesArriveRepeatsAndSkipsNoOlderOne(t *testing.T, kind string) {
	const older = 60
	target := s.create(kind)
	s.likeAll(target, older, 20)
	s.expectLikes(target, older)
	s.stores.DB(t).MustExec(`
		UPDATE likelock.stored_reactions SET reacted_at = '2020-01-02Z'
		WHERE target = (SELECT key FROM likelock.stored_targets WHERE kind = $1 AND id = $2)`, kind, target.ID)

	var seen []string
	for i, cursor := 0, ""; i == 0 || cursor != ""; i++ {
		require.Less(t, i, older, "the list has no end")
		page := apptest.ReadPage[like](s.server(i), target.Path("/likes?limit=7"), cursor)
		seen, cursor = append(seen, likers(page.Items)...), page.NextCursor
		s.server(i).Like(target, member(i)+"-late")
	}
	want := make([]string, older)
	for i := range want {
		want[i] = member(i)
	}
	assert.ElementsMatch(t, want, seen)
}

func (s suite) TestABoardsCommentsAreListedByIDOrByLikes(t *testing.T) {
	board := s.create("board")
	s.one.CreateOn(s.create("board"), unknown("comment"))
	ids := s.createRanked(board.ID+"-", func(id string) apptest.Target { return s.one.CreateOn(board, apptest.Comment(id)) })
	s.expectRanked(t, board.Path("/comments"), ids)
}

func (s suite) TestBoardsAreListedByIDOrByCount(t *testing.T) {
	s = newSuite(t, s.mode, apptest.NewStores(t)) // no other test's boards
	ids := s.createRanked("", func(id string) apptest.Target { return s.one.Create(apptest.Board(id)) })
	s.expectRanked(t, "/api/v1/boards", ids)

	for i, id := range ids {
		for range len(ids) - i {
			s.one.View(apptest.Board(id))
		}
	}
	s.settled(func(t assert.TestingT) { assert.Equal(t, ids, s.listIDs("/api/v1/boards?sort=views&limit=2")) })
}

// rankedLikes has a tie that spans pages of two.
var rankedLikes = []int{1, 0, 1, 3, 1, 1, 2}

// createRanked makes targets with rankedLikes, and gives their ids, which are in byte order.
func (s suite) createRanked(prefix string, create func(id string) apptest.Target) []string {
	ids := pluck([]string{"10", "9", "B", "a", "a b", "z", "é"}, func(id string) string { return prefix + id })
	for i, id := range slices.Backward(ids) {
		s.likeAll(create(id), rankedLikes[i], 1)
	}
	return ids
}

func (s suite) expectRanked(t *testing.T, path string, ids []string) {
	t.Helper()
	for _, limit := range []int{2, len(ids)} {
		path := path + "?limit=" + strconv.Itoa(limit)
		assert.Equal(t, ids, s.listIDs(path))
		s.settled(func(t assert.TestingT) {
			ranked := apptest.ReadAll[apptest.Counts](s.one, path+"&sort=likes")
			assert.Equal(t, []int{3, 2, 1, 1, 1, 1, 0}, pluck(ranked, func(c apptest.Counts) int { return c.LikeCount }))
		})
		assert.ElementsMatch(t, ids, s.listIDs(path+"&sort=likes"))
	}
}
