package transfer_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// Every later release must restore these backups. They are never edited.
const (
	firstFormat  = "testdata/backup-1.jsonl"
	secondFormat = "testdata/backup-2.jsonl"
	thirdFormat  = "testdata/backup-3.jsonl"
)

// exportWithoutSite leaves out the site's identity, which the first two formats lack.
func exportWithoutSite(t *testing.T, stores apptest.Stores) string {
	return regexp.MustCompile(`,"site":"\d+"`).ReplaceAllString(run(t, stores, "export"), "")
}

func TestABackupInTheFirstFormatIsRestoredWhole(t *testing.T) {
	t.Parallel()
	stores := apptest.NewEmptyStores(t)
	run(t, stores, "import", "backup", firstFormat)
	want, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	withoutDefaults := strings.NewReplacer(`"version":3`, `"version":1`, `,"state":"open"`, ``, `,"view_count":0`, ``, `,"timed":true`, ``,
		`,"created_at":null`, ``)
	assert.Equal(t, string(want), withoutDefaults.Replace(exportWithoutSite(t, stores)))

	server := apptest.Serve(t, stores)
	assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 2}, server.Like(apptest.Board("15"), "김하나"))
	assert.JSONEq(t, `{"window":"all","items":[{"rank":1,"keyword":"coffee","count":8000}]}`,
		string(server.Get("/api/v1/rankings/searches?window=all").Body))
}

func TestABackupInTheSecondFormatIsRestoredUnderARunningServer(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		assert.Equal(t, "records: 21, counts corrected: 0\n", run(t, stores, "import", "backup", secondFormat))
		want, err := os.ReadFile(secondFormat)
		require.NoError(t, err)
		// Labels that say nothing are not stored.
		kept := strings.NewReplacer(`{"type":"labels","kind":"board","id":"15","owner":null,"tags":[]}`+"\n", ``, `"records":21`, `"records":20`)
		withoutDefaults := strings.NewReplacer(`"version":3`, `"version":2`, `,"timed":true`, ``, `,"parent":null`, ``, `,"created_at":null`, ``,
			`,"emoji":false,"hot_hours":12.5`, ``, `,"self":true,"guests":false,"retired":false`, ``, `,"weight":0`, ``, `,"weight":1`, ``, `,"weight":-1`, ``)
		assert.Equal(t, kept.Replace(string(want)), withoutDefaults.Replace(exportWithoutSite(t, stores)))

		assert.JSONEq(t, `{"kind":"answer","id":"5","state":"locked","view_count":10,"reactions":{"bookmark":1,"down":0,"up":2},
			"mine":["bookmark","up"],"parent":null,"own_state":"locked","created_at":null,"score":2,
			"owner":"cy","tags":["NULL","a,\"b\\","go"]}`, string(server.As("ann").Get("/api/v1/targets/answer/5").Body))
		assert.Equal(t, map[string]int{"like": 1, "love": 1}, read(server.Client, "board/15").Reactions)
		assert.Len(t, apptest.ReadAll[any](server.Client, "/api/v1/kinds"), 3)
		assert.Eventually(t, func() bool { return react(server.Client, "spammer", "board/15", "like").Status == 403 }, apptest.Patience, 20*time.Millisecond)
		run(t, stores, "verify")
	})
}

func TestABackupInTheThirdFormatIsRestoredWhole(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	assert.Equal(t, "records: 21, counts corrected: 0\n", run(t, stores, "import", "backup", thirdFormat))
	want, err := os.ReadFile(thirdFormat)
	require.NoError(t, err)
	assert.Equal(t, string(want), run(t, stores, "export"))

	server := apptest.Serve(t, stores) // It comes after the export, since it forgets so old a delete.
	assert.JSONEq(t, `{"kind":"answer","id":"a:5","state":"locked","own_state":"open","parent":"board:15","view_count":10,
		"created_at":null,"score":20,"reactions":{"up":2,"❤️":1},"owner":"cy","tags":["go"]}`, string(server.Get("/api/v1/targets/answer/a:5").Body))
	assert.JSONEq(t, `{"kind":"comment","id":"8","state":"hidden","own_state":"hidden","parent":"answer:a:5","view_count":0,
		"created_at":null,"score":0,"reactions":{"like":0},"owner":null,"tags":[]}`, string(server.Get("/api/v1/targets/comment/8").Body))
	react(server.Client, "bob", "comment/7", "like").Problem(409, "target_locked")
	run(t, stores, "verify")
}

func TestABackupWithABrokenChainOfParentsRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(thirdFormat)
	require.NoError(t, err)
	for _, parent := range []string{"comment:8", "answer:a:5"} {
		result := stores.Command(t, "import", "backup", save(t, strings.Replace(string(whole), "board:15", parent, 1)))
		assert.Equal(t, 1, result.Status, parent)
		assert.Contains(t, result.Stderr, "parent", parent)
	}
	assert.Contains(t, run(t, stores, "export"), `"records":0`)
}

func TestABackupThatBreaksARuleOfReactionsRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(secondFormat)
	require.NoError(t, err)
	edited := func(old, replacement string) string {
		require.Contains(t, string(whole), old)
		return save(t, strings.Replace(string(whole), old, replacement, 1))
	}
	for _, c := range [][3]string{
		{`"reaction":"bookmark"`, `"reaction":"wow"`, `answer "5" has the reaction wow, which its kind lacks`},
		{`"reaction":"bookmark"`, `"reaction":"down"`, `member "ann" has more than one reaction of the group vote on answer "5"`},
		{`"reaction":"love"`, `"reaction":"like"`, `must be of type board_like`},
		{`"target","kind":"answer"`, `"target","kind":"board"`, `must be of type board`},
		{`"labels","kind":"answer"`, `"labels","kind":"photo"`, `the backup is damaged`},
		{`"locked"`, `"shut"`, `line 9: state: state must be open`},
		{`"name":"answer"`, `"name":"Answer"`, `line 2: name: a kind's name`},
		{`"group_name":"vote"`, `"group_name":"a b"`, `line 4: group_name: a group's name`},
		{`true`, `"yes"`, `line 3: private:`},
		{`"go"]`, `""]`, `line 11: tags:`},
	} {
		result := stores.Command(t, "import", "backup", edited(c[0], c[1]))
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, c[2])
	}
	assert.Contains(t, run(t, stores, "export"), `"records":0`)

	assert.Contains(t, run(t, stores, "import", "backup", edited(`"answer","id":"5","view_count"`, `"answer","id":"9","view_count"`)), "counts corrected: 1")
	assert.Contains(t, run(t, stores, "verify"), "other targets: 3, other reactions: 6")
}

func TestABackupHoldsWhatWasPendingAndComesBackTheSame(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		board := server.Create(apptest.Board(`a/b "c" \N 👍`))
		server.Like(board, "ann")
		server.Like(server.CreateOn(board, apptest.Comment("NULL")), "<bob>")
		server.View(board)
		server.Do("POST", "/api/v1/searches", map[string]string{"keyword": `50% \ off`}).Expect(200)
		server.Do("PUT", "/api/v1/searches/blocklist?keyword=spam", nil).Expect(204)
		backup := run(t, stores, "export")
		assert.Contains(t, backup, `{"type":"end","records":9}`)

		empty, piped := apptest.NewEmptyStores(t), apptest.Build(t)
		piped.Env, piped.Stdin = empty.Env(), strings.NewReader(backup)
		result := piped.Start(t, "import", "backup", "-").Wait()
		require.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, backup, run(t, empty, "export"))

		result = stores.Command(t, "import", "backup", firstFormat)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "needs an empty store")
		assert.Equal(t, backup, run(t, stores, "export"))
	})
}

func TestABackupThatContradictsItselfRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	result := stores.Command(t, "import", "backup", save(t, strings.Replace(string(whole), "김하나", "ann", 1)))
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "the backup is damaged")
	assert.Contains(t, run(t, stores, "export"), `"records":0`)
}

func TestVerifyFindsEachDifferenceAndRepairsItOnlyIfAsked(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		board, comment := apptest.Board("1"), apptest.Comment("7")
		for _, target := range []apptest.Target{board, comment, apptest.Board("sound")} {
			server.Like(target, "ann")
			server.Like(target, "bob")
		}
		assert.Equal(t, "boards: 2, comments: 1, likes: 6, differences: 0, repaired: 0\n", run(t, stores, "verify"))

		stores.DB(t).MustExec(`UPDATE likelock.stored_targets SET counts = '{"like":9}' WHERE id = '1'`)
		stores.DB(t).MustExec(`DELETE FROM likelock.stored_reactions WHERE kind = 'comment' AND member_id = 'ann'`)
		for range 2 {
			result := stores.Command(t, "verify")
			assert.Equal(t, 1, result.Status)
			assert.Contains(t, result.Stdout, `board "1": like_count is 9, but its likes number 2`)
			assert.Contains(t, result.Stdout, `comment "7": like_count is 2, but its likes number 1`)
		}
		assert.Contains(t, run(t, stores, "verify", "--repair"), "differences: 2, repaired: 2")
		assert.Equal(t, 3, server.Like(board, "cy").LikeCount)
		assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 2}, server.Like(comment, "ann"))
		run(t, stores, "verify")
	})
}

func TestVerifyOfOneTargetLeavesTheOthersAlone(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		for _, id := range []string{"a:1", "b", "c"} {
			server.Like(apptest.Board(id), "ann")
		}
		run(t, stores, "verify")
		stores.DB(t).MustExec(`UPDATE likelock.stored_targets SET counts = '{"like":9}' WHERE id <> 'b'`)

		const summary = "boards: 1, comments: 0, likes: 1, differences: "
		const difference = `board "a:1": like_count is 9, but its likes number 1` + "\n" + summary
		assert.Equal(t, summary+"0, repaired: 0\n", run(t, stores, "verify", "board:b"))
		result := stores.Command(t, "verify", "board:a:1")
		assert.Equal(t, 1, result.Status)
		assert.Equal(t, difference+"1, repaired: 0\n", result.Stdout)
		assert.Equal(t, difference+"1, repaired: 1\n", run(t, stores, "verify", "--repair", "board:a:1"))
		assert.Contains(t, stores.Command(t, "verify").Stdout, "likes: 3, differences: 1,")

		result = stores.Command(t, "verify", "board:absent")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "absent")
		assert.Equal(t, 2, stores.Command(t, "verify", "15").Status)
	})
}

func TestVerifyCoversOtherReactions(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		run(t, stores, "import", "backup", secondFormat)
		assert.Equal(t, "other targets: 2, other reactions: 6\nboards: 1, comments: 1, likes: 2, differences: 0, repaired: 0\n", run(t, stores, "verify"))
		db := stores.DB(t)
		addUncounted := func(id, reaction string) {
			db.MustExec(`
				INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
				SELECT key, shard, kind, $2, 'bob', now() FROM likelock.stored_targets WHERE id = $1`, id, reaction)
		}
		addUncounted("5", "down")
		db.MustExec(`UPDATE likelock.stored_targets SET counts = counts || '{"love":7,"wow":1}' WHERE kind = 'board'`)
		var key string
		require.NoError(t, db.Get(&key, `DELETE FROM likelock.stored_targets WHERE id = '6' RETURNING key`))
		differences := `answer "5": the count of "down" is 0, but its "down" reactions number 1
answer "5": members with more than one reaction of a group number 1, such as "bob"
board "15": the count of "love" is 7, but its "love" reactions number 1
board "15": the count of "wow" is 1, but its "wow" reactions number 0
the answer with the key ` + key + ` does not exist, but its reactions number 2
other targets: 1, other reactions: 5
boards: 1, comments: 1, likes: 2, differences: 5, repaired: `
		result := stores.Command(t, "verify")
		assert.Equal(t, 1, result.Status)
		assert.Equal(t, differences+"0\n", result.Stdout)
		assert.Equal(t, differences+"5\n", run(t, stores, "verify", "--repair"))
		run(t, stores, "verify")
		assert.Equal(t, target{Reactions: map[string]int{"bookmark": 1, "down": 1, "up": 1}, Mine: []string{"down"}},
			read(server.As("bob"), "answer/5").reactions())

		addUncounted("5", "like")
		result = stores.Command(t, "verify", "--repair")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stdout, `answer "5": its "like" reactions number 1, but its kind does not define them`)
		assert.Contains(t, result.Stderr, "PUT /kinds/")
	})
}
