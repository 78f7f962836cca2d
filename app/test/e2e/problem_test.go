package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func (s suite) TestAWrongOrMissingKeyIsRefused(t *testing.T, kind string) {
	target := s.create(kind)
	for _, caller := range []apptest.Client{
		s.one.Anonymous(),
		s.two.Bearer("wrong"),
		s.one.Bearer(apptest.APIKey + "x"),
		s.two.Bearer(apptest.APIKey[:4]),
		s.one.With("Authorization", "Basic "+apptest.APIKey),
	} {
		reply := caller.Get(target.Path(""))
		reply.Problem(401, "unauthenticated")
		assert.Contains(t, reply.Header.Get("WWW-Authenticate"), "Bearer")
		caller.Do("DELETE", target.Path(""), nil).Problem(401, "unauthenticated")
	}
	s.one.Bearer("wrong").As("ann").Do("PUT", target.Path("/like"), nil).Problem(401, "unauthenticated")
	s.expectLikes(target, 0)
}

func (s suite) TestALikeNeedsExactlyOneMember(t *testing.T, kind string) {
	target := s.create(kind)
	for _, route := range [][2]string{{"GET", "/like"}, {"PUT", "/like"}, {"DELETE", "/like"}, {"POST", "/like/toggle"}} {
		s.one.Do(route[0], target.Path(route[1]), nil).Problem(400, "member_required")
		s.two.As("ann").Do(route[0], target.Path(route[1]+"?member_id=bob"), nil).Problem(400, "invalid_request")
	}
	s.expectLikes(target, 0)
	agreeing := s.one.As("ann").Do("PUT", target.Path("/like?member_id=ann"), nil)
	assert.True(t, apptest.JSON[apptest.LikeState](agreeing).Changed)
}

func (s suite) TestBrokenJSONIsRefused(*testing.T) {
	comment, board := unknown("comment"), s.create("board")
	for _, body := range []string{
		`{"board_id":`, `board_id=15`, `[]`, `{"board_id":true}`, `{"board_id":1.5}`, `{"board_id":1e3}`,
		`{"board_id":{}}`, `{"board_id":""}`, `{"board_id":"a\u0000b"}`, `{"board_id":"` + board.ID + `"} trailing`,
	} {
		s.one.Do("PUT", comment.Path(""), body).Problem(400, "invalid_request")
	}
	s.two.Get(comment.Path("")).Problem(404, "comment_not_found")
}

func (s suite) TestABodyMayHave64KiBAndNoMore(t *testing.T) {
	board, comment := s.create("board"), unknown("comment")
	body := `{"board_id":"` + board.ID + `"}`
	body += strings.Repeat(" ", 64<<10-len(body))

	assert.Contains(t, s.one.Do("PUT", comment.Path(""), body+" ").Problem(413, "too_large").Detail, "64")
	s.one.As("ann").Do("PUT", board.Path("/like"), body+" ").Problem(413, "too_large")
	s.expectLikes(board, 0)
	s.two.Do("PUT", comment.Path(""), body).Expect(http.StatusCreated)
}

func (s suite) TestHeadersMayHave256KiBAndNoMore(t *testing.T) {
	path := s.create("board").Path("")
	s.one.With("X-Padding", strings.Repeat("x", 250<<10)).Get(path).Expect(http.StatusOK)
	refusal := s.one.With("X-Padding", strings.Repeat("x", 257<<10)).Get(path).Problem(413, "too_large")
	assert.Contains(t, refusal.Detail, "256")
}

func (s suite) TestUnknownRoutesAndMethodsGetProblems(t *testing.T) {
	board := s.create("board")
	s.one.Get("/api/v1/nothing").Problem(404, "not_found")
	s.one.Get("/nothing").Problem(404, "not_found")
	s.one.Do("POST", s.create("comment").Path("/views"), nil).Problem(404, "not_found")

	reply := s.two.Get(board.Path("/views"))
	reply.Problem(405, "method_not_allowed")
	assert.Contains(t, reply.Header.Get("Allow"), "POST")
	assert.Zero(t, s.one.Read(board).ViewCount)
}

func (s suite) TestHealthChecksNeedNoCredential(*testing.T) {
	s.one.Anonymous().Get("/healthz").Expect(http.StatusOK)
	s.two.Anonymous().Get("/readyz").Expect(http.StatusOK)
}
