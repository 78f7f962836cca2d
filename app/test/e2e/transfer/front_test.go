package transfer_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestCountsBecomeGuestsReactionsOnce(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		server.Like(apptest.Board("/a"), "ann")
		file := save(t, "Page;Likes;Created At\n/a;3;soon\n/b;0;\n/a;3;\n")
		args := []string{"import", "reactions", file, "--set", "kind=board", "--column", "target_id=page", "--column", "count=likes"}
		assert.Contains(t, run(t, stores, args...), "rows: 3, duplicates: 1, counts: 2, new reactions: 3")
		assert.Contains(t, run(t, stores, args...), "new reactions: 0")
		assert.Equal(t, []int{4, 0}, []int{server.Read(apptest.Board("/a")).LikeCount, server.Read(apptest.Board("/b")).LikeCount})
		assert.Contains(t, run(t, stores, append(args, "--repeated", "sum")...), "new reactions: 3")

		// Beside a member_id, a column count is something else.
		assert.Contains(t, run(t, stores, "import", "reactions", save(t, "kind,target_id,member_id,count\nboard,/b,ann,50\n")), "new: 1,")
		apptest.AwaitRankings(t, stores.DB(t), apptest.Patience)
		assert.Contains(t, string(server.Get("/api/v1/rankings/targets?window=1h").Body), `"id":"/a","count":1}]`)
	})
}

func TestImportedTargetsGetTheirTimesAndParentsOrNothingChanges(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	defineVotes(server.Client, "answer")
	server.Do("PUT", "/api/v1/targets/board/stored", `{"state":"locked"}`).Expect(201)
	for text, cause := range map[string]string{
		"answer,1,,board:gone\n":                       "line 2: parent: board:gone is neither stored nor in this file",
		"answer,1,,answer:2\nanswer,2,,answer:1\n":     "circle",
		"answer,1,,7\n":                                "--set parent_kind=question",
		"answer,1,2999-01-01,\n":                       "created_at",
		"answer,1,2024-01-01,\nanswer,1,2024-01-02,\n": "created at",
	} {
		result := stores.Command(t, "import", "targets", save(t, "kind,id,created_at,parent\n"+text))
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, cause)
	}
	server.Get("/api/v1/targets/answer/1").Problem(404, "target_not_found")

	run(t, stores, "import", "targets", save(t, "kind,id,created_at,parent\nanswer,1,2024-06-08 06:04,Comment:z\ncomment,z,NULL,board:stored\n"))
	run(t, stores, "import", "targets", save(t, "kind,id,parent\nanswer,2,1\n"), "--set", "parent_kind=answer")
	var rows []string
	require.NoError(t, stores.DB(t).Select(&rows, `
		SELECT concat_ws(' ', id, state, created_at AT TIME ZONE 'UTC', parent_kind, parent_id) FROM likelock.targets WHERE kind <> 'board' ORDER BY id`))
	assert.Equal(t, []string{"1 locked 2024-06-08 06:04:00 comment z", "2 locked answer 1", "z locked board stored"}, rows)
}

func TestImportedEmojiHaveOneSpellingAndTheLimit(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	text := "kind,target_id,member_id,reaction\nboard,1,ann,\u2764\nboard,1,ann,❤️\nboard,1,bob,Ⓜ️\n"
	for i := range 51 {
		text += fmt.Sprintf("board,2,ann,%c\n", 0x1F600+i)
	}
	assert.Contains(t, stores.Command(t, "import", "reactions", save(t, text)).Stderr, `{"emoji":true}`)
	server.Do("PUT", "/api/v1/kinds/board", `{"emoji":true}`).Expect(200)
	assert.Contains(t, run(t, stores, "import", "reactions", save(t, text)), "new: 52, superseded: 0, conflicts: 1")
	assert.Equal(t, map[string]int{"like": 0, "❤️": 1, "Ⓜ️": 1}, read(server.Client, "board/1").Reactions)
}

func TestABackupKeepsGuestsTokensAndVoidsGood(t *testing.T) {
	t.Parallel()
	old, restored := apptest.NewStores(t), apptest.NewStores(t)
	before, after := apptest.Serve(t, old, "--guests=5/1h", "--auto-create"), apptest.Serve(t, restored, "--guests=5/1h")
	var guest struct{ Token string }
	after.Anonymous().Do("POST", "/api/v1/guests", nil).Expect(201) // Its key gives way to that of the backup.
	require.NoError(t, json.Unmarshal(before.Anonymous().Do("POST", "/api/v1/guests", nil).Body, &guest))
	before.Do("PUT", "/api/v1/kinds/board", `{"reactions":{"like":{"guests":true}}}`).Expect(200)
	before.Like(apptest.Board("1"), "spam")
	before.Do("PUT", "/api/v1/voids/v", `{"member_id":"spam"}`).Expect(201)

	run(t, restored, "import", "backup", save(t, run(t, old, "export")))
	after.Do("DELETE", "/api/v1/voids/v", nil).Expect(204)
	assert.Equal(t, 2, apptest.JSON[apptest.LikeState](after.Bearer(guest.Token).Do("PUT", "/api/v1/boards/1/like", nil)).LikeCount)
}
