package reactions_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAKindGainsReactionsAndLosesOnlyUnusedOnes(t *testing.T) {
	_, one, two := serveTwo(t)
	call(two, "PUT /targets/photo/5").Problem(404, "kind_not_found")
	expect(t, call(one, "PUT /kinds/photo"), 201, `{"kind":"photo","reactions":{"like":{}}}`)
	call(two, "PUT /targets/photo/5").Expect(201)
	expect(t, call(one, "PUT /kinds/photo", `{"reactions":{"+1":{"group":"g"}}}`), 200, `{"kind":"photo","reactions":{"like":{},"+1":{"group":"g"}}}`)
	expect(t, call(two.As("ann"), "PUT /targets/photo/5/reactions/like"), 200, `{"changed":true,"reactions":{"like":1,"+1":0},"mine":["like"]}`)
	call(one, "PUT /kinds/photo", `{"reactions":{"+1":{},"new":{}}}`).Problem(409, "kind_conflict")
	call(one, "PUT /kinds/board", `{"reactions":{"like":{"group":"vote"}}}`).Problem(409, "kind_conflict")
	expect(t, call(two.Anonymous(), "GET /kinds"), 200, `{"items":[{"kind":"board","reactions":{"like":{}}},
		{"kind":"comment","reactions":{"like":{}}},{"kind":"photo","reactions":{"like":{},"+1":{"group":"g"}}}]}`)

	for _, used := range []string{"photo", "photo/reactions/like", "board", "comment/reactions/like"} {
		call(one, "DELETE /kinds/"+used).Problem(409, "kind_conflict")
	}
	call(one, "DELETE /kinds/photo/reactions/%2B1").Expect(204)
	call(two.As("ann"), "PUT /targets/photo/5/reactions/+1").Problem(404, "reaction_not_found")
	call(one, "DELETE /targets/photo/5").Expect(204)
	call(one, "DELETE /kinds/photo").Expect(204)
	call(two, "GET /targets/photo/5").Problem(404, "kind_not_found")
}

func TestAServerThatHasNotSeenANewVoteStillReplacesIt(t *testing.T) {
	_, one, two := serveTwo(t)
	call(one, "PUT /kinds/answer", answerKind).Expect(201)
	call(two, "PUT /targets/answer/5").Expect(201)
	call(one, "PUT /kinds/answer", `{"reactions":{"meh":{"group":"vote"}}}`).Expect(200)
	call(one.As("ann"), "PUT /targets/answer/5/reactions/meh").Expect(200)
	expect(t, call(two.As("ann"), "PUT /targets/answer/5/reactions/up"), 200,
		`{"changed":true,"reactions":{"up":1,"down":0,"meh":0,"love":0,"bookmark":0},"mine":["up"]}`)
}

func TestBadInputIsRefusedByName(t *testing.T) {
	_, one, _ := serveTwo(t)
	many := map[string]any{}
	for i := range 33 {
		many["r"+strconv.Itoa(i)] = struct{}{}
	}
	for _, c := range []struct {
		request string
		body    any
		names   string
	}{
		{"PUT /kinds/Photo", nil, "Photo"},
		{"PUT /kinds/9lives", nil, "9lives"},
		{"PUT /kinds/photo", `{"reactions":{"views":{}}}`, "views"},
		{"PUT /kinds/photo", `{"reactions":{"up":{"groop":"vote"}}}`, "groop"},
		{"PUT /kinds/photo", map[string]any{"reactions": many}, "32 reactions"},
		{"PUT /targets/board/1", `{"ownr":"ann"}`, "ownr"},
		{"PUT /targets/board/1", `{"state":"closed"}`, "closed"},
		{"PUT /targets/board/1", `{"owner":"ann","tags":["go"," x"]}`, "tag"},
		{"PUT /targets/board/1", map[string]any{"tags": slices.Collect(maps.Keys(many))}, "16 tags"},
		{"GET /targets/board?srot=like", nil, "srot"},
		{"PUT /targets/board/1/reactions/like?member_id=ann", `{"at":"now"}`, "at"},
		{"GET /counts?target=15", nil, "colon"},
		{"GET /counts?target=board:1&recent=11", nil, "recent"},
	} {
		assert.Contains(t, call(one, c.request, c.body).Problem(400, "invalid_request").Detail, c.names, c.request)
	}
	call(one, "GET /targets/board/1").Problem(404, "target_not_found")
	call(one, "GET /targets/photo").Problem(404, "kind_not_found")
	call(one, "GET /targets/board?sort=likes").Problem(404, "reaction_not_found")
}
