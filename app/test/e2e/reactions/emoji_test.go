package reactions_test

import (
	"net/url"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func emojiPath(target, emoji string) string {
	return "/targets/" + target + "/reactions/" + url.PathEscape(emoji)
}

// faces gives n different emoji.
func faces(n int) (all []string) {
	for i := range n {
		all = append(all, string(rune(0x1F600+i)))
	}
	return all
}

func TestAnEmojiWorksWhereverAReactionIsNamed(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /targets/board/5", `{"owner":"cy"}`).Expect(201)
		call(two.As("ann"), "PUT "+emojiPath("board/5", "👍")).Problem(404, "reaction_not_found")
		call(one, "PUT /kinds/board", `{"emoji":true}`).Expect(200)

		expect(t, call(two.As("ann"), "PUT "+emojiPath("board/5", "\u2764")), 200, `{"changed":true,"score":0,"reactions":{"like":0,"❤️":1},"mine":["❤️"]}`)
		assert.Equal(t, "false", fields(call(one.As("ann"), "PUT "+emojiPath("board/5", "❤️")), "changed"))
		for _, other := range []string{"👍👍", "👍x", "🏽", "é", ":Parrot:", "\uFE0F", "Like"} {
			call(two.As("ann"), "PUT "+emojiPath("board/5", other)).Problem(404, "reaction_not_found")
		}
		assert.Equal(t, []string{"ok", "ok", "reaction_not_found", "ok", "ok", "ok"}, writeAll(two,
			"bob react board:5 ❤️", "bob react board:5 👍🏽", "bob react board:5 👍👍", "bob react board:5 1\u20E3", "bob react board:5 🇰🇷", "bob unreact board:5 🇰🇷"))
		assert.Equal(t, "map[1️⃣:1 like:0 ❤️:2 👍🏽:1]", fields(call(one.Anonymous(), "GET /targets/board/5"), "reactions"))

		assert.Equal(t, []string{"bob", "ann"}, column(one, emojiPath("board/5", "\u2764")+"?", "member_id"))
		assert.ElementsMatch(t, []string{"bob 1️⃣", "bob 👍🏽", "bob ❤️", "ann ❤️"}, column(one, "/targets/board/5/reactions?", "member_id", "reaction"))
		assert.ElementsMatch(t, []string{"1️⃣", "👍🏽", "❤️"}, column(one, "/members/bob/reactions?", "reaction"))
		assert.Equal(t, []string{"5"}, column(one, "/members/bob/reactions?reaction=%E2%9D%A4&", "id"))
		assert.Equal(t, []string{"5"}, column(one, "/targets/board?sort=%E2%9D%A4&", "id"))
		assert.Equal(t, "map[1️⃣:1 like:0 ❤️:2 👍🏽:1]", fields(call(one, "GET /members/cy/received"), "reactions"))
		apptest.Await(t, []string{"5 2"}, func() []string { return items(call(one, "GET /rankings/targets?by=%E2%9D%A4"), "id", "count") })
		var count int
		require.NoError(t, stores.DB(t).Get(&count, `SELECT count FROM likelock.reaction_counts WHERE reaction = '❤️'`))
		assert.Equal(t, 2, count)

		// Only the API key may be the first with a site's own emoji.
		dee := asMember(t, two, "dee")
		call(dee, "PUT "+emojiPath("board/5", ":party_parrot:")).Problem(403, "forbidden")
		call(one.As("ann"), "PUT "+emojiPath("board/5", ":party_parrot:")).Expect(200)
		call(dee, "PUT "+emojiPath("board/5", ":party_parrot:")).Expect(200)
		call(one.As("ann"), "DELETE "+emojiPath("board/5", ":party_parrot:")).Expect(200)
		assert.Equal(t, []string{"ok", "ok", "forbidden"},
			writeAll(dee, "dee react board:5 :party_parrot:", "dee unreact board:5 :party_parrot:", "dee react board:5 :party_parrot:"))

		call(one, "PUT /kinds/board", `{"emoji":false}`).Expect(200)
		call(two.As("dee"), "PUT "+emojiPath("board/5", "❤️")).Problem(404, "reaction_not_found")
		assert.Equal(t, "true", fields(call(two.As("ann"), "DELETE "+emojiPath("board/5", "❤️")), "changed"))
		assert.Zero(t, stores.Command(t, "verify").Status)
	})
}

func TestATargetHoldsFiftyEmojiInAnyRace(t *testing.T) {
	_, one, two := serveTwo(t)
	call(one, "PUT /kinds/message", `{"emoji":true}`).Expect(201)
	call(one, "PUT /targets/message/race").Expect(201)
	all := faces(70)
	statuses := apptest.Concurrently(2*len(all), 35, func(i int) int {
		return call([]apptest.Client{one, two}[i%2].As(strconv.Itoa(i)), "PUT "+emojiPath("message/race", all[i/2])).Status
	})
	counts := apptest.JSON[struct{ Reactions map[string]int }](call(one, "GET /targets/message/race")).Reactions
	assert.Len(t, counts, 51, "with the like")
	for i, status := range statuses {
		assert.Equal(t, map[int]int{0: 409, 2: 200}[counts[all[i/2]]], status, all[i/2])
	}

	// Within a batch, each write finds what those before it have left.
	call(one, "PUT /targets/message/5").Expect(201)
	var writes []string
	for _, emoji := range all[:52] {
		writes = append(writes, "ann react message:5 "+emoji)
	}
	codes := writeAll(two, append(writes, "bob react message:5 "+all[0], "ann unreact message:5 "+all[1],
		"bob react message:5 "+all[60], "bob react message:5 "+all[1], "bob react message:5 like")...)
	assert.Equal(t, append(slices.Repeat([]string{"ok"}, 50), "too_many_emoji", "too_many_emoji", "ok", "ok", "ok", "too_many_emoji", "ok"), codes)
}
