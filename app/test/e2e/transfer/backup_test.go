package transfer_test

import (
	"os"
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
)

func TestABackupInTheFirstFormatIsRestoredWhole(t *testing.T) {
	t.Parallel()
	stores := apptest.NewEmptyStores(t)
	run(t, stores, "import", "backup", firstFormat)
	want, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	withoutDefaults := strings.NewReplacer(`"version":2`, `"version":1`, `,"state":"open"`, ``, `,"view_count":0`, ``)
	assert.Equal(t, string(want), withoutDefaults.Replace(run(t, stores, "export")))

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
		assert.Equal(t, string(want), run(t, stores, "export"))

		assert.JSONEq(t, `{"kind":"answer","id":"5","state":"locked","view_count":10,"reactions":{"bookmark":1,"down":0,"up":2},
			"mine":["bookmark","up"],"owner":"cy","tags":["NULL","a,\"b\\","go"]}`, string(server.As("ann").Get("/api/v1/targets/answer/5").Body))
		assert.Equal(t, map[string]int{"like": 1, "love": 1}, read(server.Client, "board/15").Reactions)
		assert.Len(t, apptest.ReadAll[any](server.Client, "/api/v1/kinds"), 3)
		assert.Eventually(t, func() bool { return react(server.Client, "spammer", "board/15", "like").Status == 403 }, apptest.Patience, 20*time.Millisecond)
		run(t, stores, "verify")
	})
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

		stores.DB(t).MustExec(`UPDATE likelock.boards SET like_count = 9 WHERE id = '1'`)
		stores.DB(t).MustExec(`DELETE FROM likelock.comment_likes WHERE member_id = 'ann'`)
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

func TestVerifyCoversOtherReactions(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		run(t, stores, "import", "backup", secondFormat)
		assert.Equal(t, "other targets: 2, other reactions: 6\nboards: 1, comments: 1, likes: 2, differences: 0, repaired: 0\n", run(t, stores, "verify"))
		stores.DB(t).MustExec(`
			UPDATE likelock.boards SET counts = '{"love":7,"wow":1}';
			DELETE FROM likelock.other_targets WHERE id = '6';
			INSERT INTO likelock.other_reactions VALUES ('answer', '5', 'down', 'bob', now())`)
		const differences = `answer "5": the count of "down" is 0, but its "down" reactions number 1
answer "5": members with more than one reaction of a group number 1, such as "bob"
answer "6": does not exist, but its "down" reactions number 1
answer "6": does not exist, but its "up" reactions number 1
board "15": the count of "love" is 7, but its "love" reactions number 1
board "15": the count of "wow" is 1, but its "wow" reactions number 0
other targets: 2, other reactions: 7
boards: 1, comments: 1, likes: 2, differences: 6, repaired: `
		result := stores.Command(t, "verify")
		assert.Equal(t, 1, result.Status)
		assert.Equal(t, differences+"0\n", result.Stdout)
		assert.Equal(t, differences+"6\n", run(t, stores, "verify", "--repair"))
		run(t, stores, "verify")
		assert.Equal(t, target{Reactions: map[string]int{"bookmark": 1, "down": 1, "up": 1}, Mine: []string{"down"}},
			read(server.As("bob"), "answer/5").reactions())

		stores.DB(t).MustExec(`INSERT INTO likelock.other_reactions VALUES ('photo', '1', 'like', 'bob', now())`)
		result = stores.Command(t, "verify", "--repair")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stdout, `photo "1": its "like" reactions number 1, but its kind does not define them`)
		assert.Contains(t, result.Stderr, "PUT /kinds/")
	})
}
