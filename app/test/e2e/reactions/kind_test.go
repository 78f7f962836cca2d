package reactions_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAKindGainsReactionsAndLosesOnlyUnusedOnes(t *testing.T) {
	_, one, two := serveTwo(t)
	call(two, "PUT /targets/photo/5").Problem(404, "kind_not_found")
	const (
		like    = `"like":{"weight":1,"self":true,"guests":false,"retired":false}`
		plain   = `"emoji":false,"hot_hours":12.5,"reactions":{` + like + `}`
		changed = `{"kind":"photo","emoji":false,"hot_hours":12.5,"reactions":{` + like + `,
			"+1":{"group":"g","weight":0,"self":true,"guests":false,"retired":false}}}`
	)
	expect(t, call(one, "PUT /kinds/photo"), 201, `{"kind":"photo",`+plain+`}`)
	call(two, "PUT /targets/photo/5").Expect(201)
	expect(t, call(one, "PUT /kinds/photo", `{"reactions":{"+1":{"group":"g"}}}`), 200, changed)
	expect(t, call(two.As("ann"), "PUT /targets/photo/5/reactions/like"), 200, `{"changed":true,"score":1,"reactions":{"like":1,"+1":0},"mine":["like"]}`)
	call(one, "PUT /kinds/photo", `{"reactions":{"+1":{},"new":{}}}`).Problem(409, "kind_conflict")
	call(one, "PUT /kinds/board", `{"reactions":{"like":{"group":"vote"}}}`).Problem(409, "kind_conflict")
	expect(t, call(two.Anonymous(), "GET /kinds"), 200, `{"items":[{"kind":"board",`+plain+`},{"kind":"comment",`+plain+`},`+changed+`]}`)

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
		`{"changed":true,"score":1,"reactions":{"up":1,"down":0,"meh":0,"love":0,"bookmark":0},"mine":["up"]}`)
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
		{"PUT /kinds/photo", `{"reactions":{"up":{"weight":101}}}`, "weight of up must be a whole number from -100 to 100"},
		{"PUT /kinds/photo", `{"reactions":{"up":{"weight":0.5}}}`, "weight of up must be a whole number"},
		{"PUT /kinds/photo", `{"reactions":{"up":{"weight":"1"}}}`, "weight may not be a JSON string; it must be a number"},
		{"PUT /kinds/photo", `{"reactions":{"save":{"private":true,"weight":1}}}`, "weight of save must be 0"},
		{"PUT /kinds/photo", `{"reactions":{"👍":{}}}`, "lower-case"},
		{"PUT /kinds/photo", `{"hot_hours":0.5}`, "hot_hours must be a number from 1 to 8760"},
		{"PUT /targets/board/1", `{"created_at":"2999-01-01T00:00:00Z"}`, "created_at may not be in the future"},
		{"PUT /targets/board/1", `{"created_at":1717826645}`, "created_at must be a time in RFC 3339"},
		{"GET /targets/board?sort=Hot", nil, "sort must be id, score, hot, best, new"},
		{"GET /targets/board?since=yesterday", nil, "since must be"},
		{"GET /targets/board?state=open,closed", nil, "closed"},
		{"GET /targets/board?parent=5", nil, "parent"},
		{"GET /targets/board?" + strings.Repeat("tag=go&", 6), nil, "at most 5"},
		{"PUT /voids/1", `{"owner":"ann"}`, "member_id"},
		{"PUT /voids/1", `{"member_id":"ann","since":"today"}`, "since"},
		{"POST /members/ann/merge", `{"into":"ann"}`, "themselves"},
		{"POST /members/ann/merge", nil, "into"},
		{"POST /targets/board/1/merge", `{"into":1}`, "itself"},
		{"GET /counts?target=15", nil, "colon"},
		{"GET /counts?target=board:1&recent=11", nil, "recent"},
	} {
		assert.Contains(t, call(one, c.request, c.body).Problem(400, "invalid_request").Detail, c.names, c.request)
	}
	call(one, "GET /targets/board/1").Problem(404, "target_not_found")
	call(one, "GET /targets/photo").Problem(404, "kind_not_found")
	call(one, "GET /targets/board?sort=likes").Problem(404, "reaction_not_found")
}
