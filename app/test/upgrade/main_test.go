//go:build upgrade

package upgrade

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/release"
)

func TestMain(m *testing.M) { os.Exit(apptest.Run(m)) }

// version is a release to upgrade from.
type version struct {
	commit string
	format int
}

var format1, format2 = version{release.Format1, 1}, version{release.Format2, 2}

func (v version) binary(t *testing.T) apptest.Binary { return apptest.BuildCommit(t, v.commit) }

// source gives a new folder with the release's files.
func (v version) source(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "source")
	require.NoError(t, release.Extract(t.Context(), v.commit, dir))
	return dir
}

func eachRelease(t *testing.T, test func(t *testing.T, from version)) {
	t.Parallel()
	for _, from := range []version{format1, format2} {
		t.Run(from.commit[:7], func(t *testing.T) {
			t.Parallel()
			test(t, from)
		})
	}
}

func eachReleaseAndMode(t *testing.T, test func(t *testing.T, from version, mode string)) {
	eachRelease(t, func(t *testing.T, from version) {
		for _, mode := range []string{"durable", "buffered"} {
			t.Run(mode, func(t *testing.T) {
				t.Parallel()
				test(t, from, mode)
			})
		}
	})
}

// await repeats check until it passes.
func await(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, apptest.Patience, 100*time.Millisecond)
}

func serveFlags(mode, flushInterval string) []string {
	return []string{
		"--like-mode=" + mode, "--view-mode=" + mode, "--flush-interval=" + flushInterval,
		"--view-window=1h", "--search-window=1h", "--lock-wait=30s",
	}
}

// command runs a command to its end.
func command(t *testing.T, binary apptest.Binary, stores apptest.Stores, args ...string) apptest.Result {
	t.Helper()
	binary.Env = append(stores.Env(), "LIKELOCK_API_KEY="+apptest.APIKey, "LIKELOCK_LISTEN=127.0.0.1:0")
	return binary.Start(t, args...).Wait()
}

// run gives the output of a command that must succeed.
func run(t *testing.T, binary apptest.Binary, stores apptest.Stores, args ...string) string {
	t.Helper()
	result := command(t, binary, stores, args...)
	require.Zero(t, result.Status, "%q: %s", args, result.Stderr)
	return result.Stdout
}

type keyword struct {
	Keyword string `json:"keyword"`
	Count   int    `json:"count"`
	Counted bool   `json:"counted"`
}

// search reports whether the search was counted.
func search(c apptest.Client, text string) bool {
	return apptest.JSON[keyword](c.Do(http.MethodPost, "/api/v1/searches", map[string]string{"keyword": text})).Counted
}

func searchCount(c apptest.Client, text string) int {
	return apptest.JSON[keyword](c.Get("/api/v1/searches?keyword=" + text)).Count
}

// item is an item of any list.
type item struct {
	Kind      string `json:"kind"`
	ID        string `json:"id"`
	BoardID   string `json:"board_id"`
	MemberID  string `json:"member_id"`
	LikedAt   string `json:"liked_at"`
	LikeCount int    `json:"like_count"`
	ViewCount int    `json:"view_count"`
	Keyword   string `json:"keyword"`
	Count     int    `json:"count"`
}
