package reactions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// batch sends writes, and gives each result as its status followed by its other fields, apart from the detail.
func batch(c apptest.Client, writes ...string) (results []string) {
	reply := apptest.JSON[struct{ Results []map[string]any }](call(c, "POST /batch", `{"writes":[`+strings.Join(writes, ",")+`]}`))
	for _, result := range reply.Results {
		text := fmt.Sprint(result["status"])
		for _, field := range []string{"code", "changed", "counted", "count"} {
			if value, has := result[field]; has {
				text += fmt.Sprintf(" %s=%v", field, value)
			}
		}
		results = append(results, text)
	}
	return results
}

func write(action, target, more string) string {
	return fmt.Sprintf(`{"action":%q,"target":%q%s}`, action, target, more)
}

func TestABatchAppliesEachTargetsWritesInOrder(t *testing.T) {
	inEachMode(t, func(t *testing.T, _ apptest.Stores, one, _ apptest.Client) {
		call(one, "PUT /kinds/board", answerKind).Expect(200)
		one.Create(apptest.Board("1"))
		assert.Equal(t, []string{
			"200 changed=true count=1", "200 changed=true count=1", "404 code=target_not_found", "200 changed=true count=1",
			"200 changed=false count=0", "404 code=reaction_not_found", "200 changed=true count=2", "200 counted=true count=1",
			"200 changed=true count=1", "404 code=kind_not_found", "200 counted=true count=2",
		}, batch(one.As("ann"),
			write("react", "board:1", ""), write("react", "board:1", `,"reaction":"up"`), write("view", "board:2", ""),
			write("react", "board:1", `,"reaction":"down"`), write("unreact", "board:1", `,"reaction":"up"`),
			write("react", "board:1", `,"reaction":"wow"`), write("react", "board:1", `,"member_id":7,"at":"2020-01-02T03:04:05+01:00"`),
			write("view", "board:1", ""), write("unreact", "board:1", ""), write("view", "photo:1", ""), write("view", "board:1", "")))
		assert.Eventually(t, func() bool {
			return slices.Equal(column(one, "/boards/1/likes?", "member_id", "liked_at"), []string{"7 2020-01-02T02:04:05Z"})
		}, apptest.Patience, 20*time.Millisecond)
	})
}

func TestAReactionGivenAgainInABatchGetsItsNewTime(t *testing.T) {
	_, one, _ := serveTwo(t)
	one.Like(one.Create(apptest.Board("1")), "ann")
	batch(one.As("ann"), write("unreact", "board:1", ""), write("react", "board:1", `,"at":"2020-01-02T03:04:05Z"`))
	assert.Equal(t, []string{"2020-01-02T03:04:05Z"}, column(one, "/boards/1/likes?", "liked_at"))
}

func TestOnlyAWriteThatIsAllowedCreatesItsTarget(t *testing.T) {
	_, one, _ := serveTwo(t, "--auto-create")
	call(one, "PUT /kinds/photo").Expect(201)
	call(one, "PUT /members/spam/ban").Expect(204)
	react, unreact := write("react", "photo:1", ""), write("unreact", "photo:1", "")
	assert.Equal(t, []string{"403 code=member_banned", "404 code=target_not_found"}, batch(one.As("spam"), react, unreact))
	assert.Equal(t, []string{"404 code=target_not_found", "200 changed=true count=1", "200 changed=true count=0"}, batch(one.As("ann"), unreact, react, unreact))
}

func TestEachWriteOfABatchHasItsOwnRights(t *testing.T) {
	_, one, _ := serveTwo(t)
	call(one, "PUT /kinds/board", answerKind).Expect(200)
	one.Create(apptest.Board("1"))
	writes := []string{
		write("view", "board:1", ""), write("view", "board:1", ""), write("react", "board:1", `,"reaction":"bookmark"`),
		write("react", "board:1", `,"member_id":"bob"`), write("react", "board:1", `,"at":"2020-01-02T03:04:05Z"`),
	}
	assert.Equal(t, []string{"200 counted=true count=1", "200 counted=false count=1", "200 changed=true", "403 code=forbidden", "403 code=forbidden"},
		batch(asMember(t, one, "ann"), writes...))
	assert.Equal(t, []string{"200 counted=true count=2", "200 counted=false count=2", "401 code=unauthenticated"}, batch(one.Anonymous(), writes[:3]...))
}

func TestAMalformedWriteRefusesTheWholeBatch(t *testing.T) {
	_, one, _ := serveTwo(t)
	board, good := one.Create(apptest.Board("1")), write("view", "board:1", "")
	for bad, names := range map[string]string{
		write("like", "board:1", ""):                                            "action",
		write("view", "1", ""):                                                  "colon",
		write("view", "board:1", `,"membr":"ann"`):                              "membr",
		write("react", "board:1", ""):                                           "member_id",
		write("react", "board:1", `,"member_id":1,"at":"2999-01-01T00:00:00Z"`): "2999",
		"[]": "object",
	} {
		assert.Regexp(t, `^writes\[1\]: .*`+names, call(one, "POST /batch", `{"writes":[`+good+","+bad+`]}`).Problem(400, "invalid_request").Detail)
	}
	call(one.Anonymous(), "POST /batch", `{"writes":[`+strings.Repeat(good+",", 100)+good+`]}`).Problem(400, "invalid_request")
	assert.Zero(t, one.Read(board).ViewCount)
	assert.Equal(t, "200 counted=true count=1000", batch(one, slices.Repeat([]string{good}, 1000)...)[999])
}

func TestAHeldTargetFailsOnlyItsOwnWritesInABatch(t *testing.T) {
	stores, one, _ := serveTwo(t, "--lock-wait=1s")
	held := one.Create(apptest.Board("held"))
	one.Create(apptest.Board("free"))
	require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:held}", "another program", time.Minute).Err())
	assert.Equal(t, []string{"503 code=lock_timeout", "200 changed=true count=1", "503 code=overloaded"},
		batch(one.As("ann"), write("react", "board:held", ""), write("react", "board:free", ""), write("view", "board:held", "")))
	assert.Equal(t, apptest.Counts{ID: "held"}, one.Read(held))
}

func TestViewsHaveTheirOwnAllowanceAndEachWriteCounts(t *testing.T) {
	_, one, two := serveTwo(t, "--rate-limit=2/1h")
	board, view, like := one.Create(apptest.Board("1")), write("view", "board:1", ""), write("react", "board:1", "")
	results := batch(asMember(t, one, "ann"), slices.Repeat([]string{view}, 11)...)
	assert.Equal(t, []string{"200 counted=false count=1", "429 code=rate_limited"}, results[9:])
	ann := asMember(t, two, "ann")
	ann.Do("POST", board.Path("/views"), nil).Problem(429, "rate_limited")
	ann.Do("PUT", board.Path("/like"), nil).Expect(200)
	assert.Equal(t, []string{"200 changed=false count=1", "429 code=rate_limited"}, batch(ann, like, like))
}
