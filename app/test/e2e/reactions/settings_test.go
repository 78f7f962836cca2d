package reactions_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAKindsSettingsChangeOneAtATimeAndShowAtOnce(t *testing.T) {
	_, one, two := serveTwo(t)
	const rest = `"guests":false,"retired":false`
	expect(t, call(one, "PUT /kinds/answer", `{"reactions":{"up":{"group":"vote","self":false},"down":{"group":"vote"},"like":{"private":true}}}`), 201,
		`{"kind":"answer","emoji":false,"hot_hours":12.5,"reactions":{"up":{"group":"vote","weight":1,"self":false,`+rest+`},
			"down":{"group":"vote","weight":-1,"self":true,`+rest+`},"like":{"private":true,"weight":0,"self":true,`+rest+`}}}`)
	call(two, "PUT /targets/answer/5", `{"owner":"cy"}`).Expect(201)
	assert.Equal(t, []string{"ok", "ok", "ok"}, writeAll(two, "ann react answer:5 up", "bob react answer:5 up", "cy react answer:5 down"))

	expect(t, call(one, "PUT /kinds/answer", `{"reactions":{"up":{"group":"vote","weight":10}},"hot_hours":48}`), 200,
		`{"kind":"answer","emoji":false,"hot_hours":48,"reactions":{"up":{"group":"vote","weight":10,"self":false,`+rest+`},
			"down":{"group":"vote","weight":-1,"self":true,`+rest+`},"like":{"private":true,"weight":0,"self":true,`+rest+`}}}`)
	assert.Equal(t, "29", fields(call(two.As("dee"), "PUT /targets/answer/5/reactions/up"), "score"))
	assert.Equal(t, "29", fields(call(two.Anonymous(), "GET /targets/answer/5"), "score"))
	assert.Equal(t, "29", fields(call(two, "GET /members/cy/received"), "score"))

	// A retired reaction leaves the limit of 32, and can come back only if there is room.
	many := map[string]any{"down": map[string]any{"group": "vote", "retired": true}}
	for i := range 30 {
		many["r"+strconv.Itoa(i)] = struct{}{}
	}
	call(one, "PUT /kinds/answer", map[string]any{"reactions": many}).Expect(200)
	call(one, "PUT /kinds/answer", `{"reactions":{"down":{"group":"vote","retired":false}}}`).Problem(400, "invalid_request")
}

func TestAnOwnerAndARetiredReactionAreRefusedOnEveryServer(t *testing.T) {
	inBothModes(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /targets/board/1", `{"owner":"ann"}`).Expect(201)
		two.Like(apptest.Board("1"), "bob")
		call(one, "PUT /kinds/board", `{"reactions":{"like":{"self":false}}}`).Expect(200)
		call(two.As("ann"), "PUT /boards/1/like").Problem(403, "own_target")
		call(two.As("ann"), "POST /boards/1/like/toggle").Problem(403, "own_target")
		assert.Equal(t, []string{"ok", "own_target", "ok"}, writeAll(two, "cy react board:1", "ann react board:1", "ann unreact board:1"))

		// One who becomes the owner keeps their like until they take it back.
		call(one, "PUT /targets/board/1", `{"owner":"bob"}`).Expect(200)
		assert.Equal(t, []string{"ok", "ok", "ok", "own_target"},
			writeAll(two, "ann react board:1", "bob react board:1", "bob unreact board:1", "bob react board:1"))
		call(one, "DELETE /members/bob").Expect(204)
		assert.Equal(t, 3, two.Like(apptest.Board("1"), "bob").LikeCount, "an erasure has cleared the owner")

		call(one, "PUT /kinds/board", `{"reactions":{"like":{"retired":true}}}`).Expect(200)
		call(two.As("dee"), "PUT /boards/1/like").Problem(409, "reaction_retired")
		assert.Equal(t, []string{"ok", "ok", "reaction_retired"}, writeAll(two, "cy react board:1", "cy unreact board:1", "cy react board:1"))
		assert.Equal(t, "2", fields(call(one, "GET /targets/board/1"), "score"))
	})
}

func TestATargetHasTheTimeThatItWasGivenOrElseThePresent(t *testing.T) {
	stores, one, two := serveTwo(t, "--auto-create")
	call(one, "PUT /targets/board/put").Expect(201)
	one.Like(apptest.Board("auto"), "ann")
	for _, id := range []string{"put", "auto"} {
		at, err := time.Parse(time.RFC3339, fields(call(two, "GET /targets/board/"+id), "created_at"))
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now(), at, apptest.Patience)
	}
	const given = `{"created_at":"2024-06-08T15:04:05.123456789+09:00","parent":"board:put"}`
	assert.Equal(t, "2024-06-08T06:04:05.123456Z", fields(call(one, "PUT /targets/board/auto", given), "created_at"))
	assert.Equal(t, "<nil>", fields(call(one, "PUT /targets/board/put", `{"created_at":null}`), "created_at"))

	var rows []string
	require.NoError(t, stores.DB(t).Select(&rows, `
		SELECT concat_ws(' ', id, score, created_at AT TIME ZONE 'UTC', parent_kind, parent_id) FROM likelock.targets ORDER BY id`))
	assert.Equal(t, []string{"auto 1 2024-06-08 06:04:05.123456 board put", "put 0"}, rows)
}
