package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// goodIDs are all different, though a careless decoder or collation would merge some.
var goodIDs = []string{
	"https://example.com/posts/1?page=2#top", "a/b", "a%2Fb", "a/like", "/", "a+b", "a b", "a%20b", "100%",
	"case", "CASE", "7", "007", "\u00e9", "e\u0301", "좋아요", "👍", "...", "NULL",
	"{tag}", "}{", `it's "quoted", \ too`, "<b>&amp;</b>", "$1;--", strings.Repeat("x", 255),
}

var badIDs = map[string]string{
	"too long":          strings.Repeat("x", 256),
	"too long in bytes": strings.Repeat("좋", 86),
	"leading space":     " a",
	"trailing space":    "a ",
	"NUL":               "a\x00b",
	"line feed":         "a\nb",
	"DEL":               "a\x7fb",
	"C1 control":        "a\u0085b",
	"not UTF-8":         "a\xffb",
	"dot":               ".",
	"two dots":          "..",
}

func (s suite) TestAnyTextIsATargetsID(t *testing.T, kind string) {
	for i, id := range goodIDs {
		target := s.server(i).Create(apptest.Target{Kind: kind, ID: id})
		assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 1}, s.server(i+1).Like(target, "ann"), id)
		assert.Equal(t, apptest.Counts{ID: id, LikeCount: 1}, s.server(i).Read(target))
	}
}

func (s suite) TestAnyTextIsAMembersIDInTheHeaderOrTheQuery(t *testing.T, kind string) {
	target := s.create(kind)
	for i, id := range goodIDs {
		assert.True(t, s.server(i).Like(target, id).Changed, id)
		byQuery := s.server(i + 1).Get(target.Path("/like?member_id=" + url.QueryEscape(id)))
		assert.True(t, apptest.JSON[apptest.LikeState](byQuery).Liked, id)
	}
	s.expectLikes(target, len(goodIDs))
	s.settled(func(t assert.TestingT) {
		assert.ElementsMatch(t, goodIDs, likers(apptest.ReadAll[like](s.one, target.Path("/likes"))))
	})
}

func (s suite) TestEverySpellingOfAPathNamesOneID(t *testing.T) {
	board := s.one.Create(apptest.Board("é+/~"))
	for _, spelling := range []string{"%C3%A9+%2F~", "%c3%a9%2b%2f%7e"} {
		assert.Equal(t, board.ID, apptest.JSON[apptest.Counts](s.two.Get("/api/v1/boards/"+spelling)).ID)
	}
}

func (s suite) TestAnIntegerIDIsReadDigitForDigit(t *testing.T) {
	for _, digits := range []string{"9007199254740993", "123456789012345678901234567890"} {
		s.one.Create(apptest.Board(digits))
		comment := unknown("comment")
		s.two.Do("PUT", comment.Path(""), `{"board_id":`+digits+`}`).Expect(http.StatusCreated)
		assert.Equal(t, digits, s.one.Read(comment).BoardID)
	}
}

func (s suite) TestABadIDIsRefusedWhereverItStands(t *testing.T, kind string) {
	target := s.create(kind)
	for name, id := range badIDs {
		t.Run(name, func(t *testing.T) {
			client, bad := s.one.For(t), apptest.Target{Kind: kind, ID: id}
			for _, reply := range []apptest.Reply{
				client.Do("PUT", bad.Path(""), nil),
				client.Get(bad.Path("")),
				client.Do("DELETE", bad.Path(""), nil),
				client.As("ann").Do("PUT", bad.Path("/like"), nil),
				client.Do("PUT", target.Path("/like?member_id="+url.QueryEscape(id)), nil),
				client.Get("/api/v1/counts?" + kind + "=" + url.QueryEscape(id)),
				client.Get(memberPath(id) + "/likes"),
				client.Do("DELETE", memberPath(id), nil),
			} {
				reply.Problem(400, "invalid_request")
			}
		})
	}
	s.expectLikes(target, 0)
}
