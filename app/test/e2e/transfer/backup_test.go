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
