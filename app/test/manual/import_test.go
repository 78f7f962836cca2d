//go:build slow

package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// The steps of the cut-over have their test in app/test/e2e/transfer.
func TestTheImportsAndTheBackupWorkAsTyped(t *testing.T) {
	t.Parallel()
	stores, dir := apptest.NewStores(t), t.TempDir()
	run := func(stores apptest.Stores, script string) {
		shell := exec.CommandContext(t.Context(), "bash", "-euc", `likelock() { "$BINARY" "$@"; }; `+script)
		shell.Dir = dir
		shell.Env = append(append(os.Environ(), stores.Env()...), "BINARY="+apptest.Build(t).Path, "OLD_DATABASE="+stores.DatabaseURL)
		output, err := shell.CombinedOutput()
		require.NoError(t, err, string(output))
	}
	stores.DB(t).MustExec(`CREATE TABLE likes AS SELECT 15 AS post_id, 7 AS user_id, now() AS created_at`)
	for name, text := range map[string]string{
		"answers.csv": "id,user_id,question_id\n5,7,1\n",
		"votes.csv":   "answer_id,user_id,score\n5,8,1\n5,9,1\n5,10,-1\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	server := apptest.Serve(t, stores)
	server.Do("PUT", "/api/v1/kinds/question", nil).Expect(201)
	server.Do("PUT", "/api/v1/targets/question/1", nil).Expect(201)
	server.Do("PUT", "/api/v1/kinds/answer", `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"}}}`).Expect(201)

	imports := apptest.CodeBlocks(t, "docs/import.md", "sh")
	run(stores, imports[0]+imports[1])
	backup, restored := apptest.CodeBlocks(t, "docs/backups.md", "sh"), apptest.NewStores(t)
	run(stores, backup[0])
	run(restored, backup[1])

	type answer struct {
		Owner, Parent string
		Score         int
	}
	server = apptest.Serve(t, restored)
	assert.Equal(t, 1, server.Read(apptest.Board("15")).LikeCount)
	assert.Equal(t, answer{"7", "question:1", 1}, apptest.JSON[answer](server.Get("/api/v1/targets/answer/5")))
}
