//go:build slow

package transfer_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// cutOverSteps gives the commands of each step in the manual, as a reader would copy them.
func cutOverSteps(t *testing.T) (steps []string) {
	manual, err := os.ReadFile("../../../../docs/import.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Cutting over\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh(\n.*?)```").FindAllStringSubmatch(section, -1) {
		steps = append(steps, strings.ReplaceAll(block[1], "\n   ", "\n"))
	}
	require.Len(t, steps, 5)
	return steps
}

// oldSite is an application that keeps its own likes.
type oldSite struct {
	db     *sqlx.DB
	random *rand.Rand
	posts  int
}

// write makes one random change.
func (s *oldSite) write() (err error) {
	// Half of the changes go to the newest posts, which the saved files lack.
	post, user := 1+s.random.IntN(s.posts), s.random.IntN(30)
	if s.random.IntN(2) == 0 {
		post = s.posts - s.random.IntN(3)
	}
	switch n := s.random.IntN(100); {
	case n < 2:
		s.posts++
		_, err = s.db.Exec(`INSERT INTO posts (id) VALUES ($1)`, s.posts)
	case n < 3:
		_, err = s.db.Exec(`DELETE FROM posts WHERE id = $1`, post)
	case n < 10:
		_, err = s.db.Exec(`UPDATE posts SET view_count = view_count + 1 WHERE id = $1`, post)
	case n < 40:
		_, err = s.db.Exec(`DELETE FROM likes WHERE post_id = $1 AND user_id = $2`, post, user)
	default:
		_, err = s.db.Exec(`INSERT INTO likes (post_id, user_id) SELECT id, $2 FROM posts WHERE id = $1 ON CONFLICT DO NOTHING`, post, user)
	}
	return err
}

func TestTheManualsCutOverCopiesTablesThatAreBeingWrittenTo(t *testing.T) {
	for _, program := range []string{"bash", "psql", "curl", "jq"} {
		_, err := exec.LookPath(program)
		require.NoError(t, err, "get it with .ci/install psql curl jq")
	}
	steps := cutOverSteps(t)
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			cutOver(t, steps, mode)
		})
	}
}

func cutOver(t *testing.T, steps []string, mode string) {
	stores, old := apptest.NewStores(t), apptest.Stores{DatabaseURL: stacktest.Database(t)}
	// Without --auto-create, a like of a post that the steps forgot gets 404.
	server := apptest.Serve(t, stores, "--like-mode="+mode, "--view-mode="+mode)
	site := &oldSite{db: old.DB(t), random: rand.New(rand.NewPCG(1, 2)), posts: 40}
	site.db.MustExec(`
		CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint DEFAULT 1, view_count int DEFAULT 3, created_at timestamptz DEFAULT now());
		CREATE TABLE likes (id bigserial, post_id bigint REFERENCES posts ON DELETE CASCADE, user_id bigint,
			created_at timestamptz DEFAULT now(), PRIMARY KEY (post_id, user_id));
		INSERT INTO posts (id) SELECT generate_series(1, 40);
		INSERT INTO likes (post_id, user_id) SELECT * FROM generate_series(1, 35) AS post, generate_series(1, 20) AS member`)

	dir := t.TempDir()
	env := slices.Concat(os.Environ(), stores.Env(), []string{
		"OLD_DATABASE=" + old.DatabaseURL, "API=" + server.URL + "/api/v1", "LIKELOCK_API_KEY=" + apptest.APIKey, "no_proxy=*",
		"PATH=" + filepath.Dir(apptest.Build(t).Path) + ":" + os.Getenv("PATH"),
	})
	shell := func(commands string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", commands)
		cmd.Dir, cmd.Env = dir, env
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	// The site writes throughout each step, and makes at least 700 changes before the next.
	whileWriting := func(commands string) string {
		var (
			writer sync.WaitGroup
			done   atomic.Bool
		)
		writer.Go(func() {
			for n := 0; (n < 700 || (!done.Load() && n < 3000)) && assert.NoError(t, site.write()); {
				n++
			}
		})
		output, err := shell(commands)
		done.Store(true)
		writer.Wait()
		require.NoError(t, err, output)
		return output
	}
	whileWriting(steps[0])
	whileWriting(steps[1])
	whileWriting("true")
	whileWriting("true")
	assert.Contains(t, whileWriting(steps[2]), "sent 1000 changes")

	// A write that is refused stops the script, and is sent again by its next run.
	site.db.MustExec(`INSERT INTO posts (id) VALUES (0); INSERT INTO likes (post_id, user_id) VALUES (0, 1)`)
	server.Do("PUT", "/api/v1/targets/board/0", `{"state":"locked"}`).Expect(201)
	output, err := shell("bash replay.sh")
	require.Error(t, err)
	assert.Contains(t, output, "target_locked")
	server.Do("PUT", "/api/v1/targets/board/0", `{"state":"open"}`).Expect(200)

	output, err = shell(steps[3] + steps[4])
	require.NoError(t, err, output)
	run(t, stores, "export") // This flushes what is buffered.
	copied := stores.DB(t)
	for theirs, ours := range map[string]string{
		`SELECT id || ' ' || view_count FROM posts`:   `SELECT id || ' ' || view_count FROM likelock.boards`,
		`SELECT post_id || ' ' || user_id FROM likes`: `SELECT board_id || ' ' || member_id FROM likelock.board_likes`,
	} {
		var want, got []string
		require.NoError(t, site.db.Select(&want, theirs))
		require.NoError(t, copied.Select(&got, ours))
		assert.Greater(t, len(want), 40)
		assert.ElementsMatch(t, want, got)
	}
}
