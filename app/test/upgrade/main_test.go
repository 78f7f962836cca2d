//go:build upgrade

package upgrade

import (
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.Run(m)) }

func eachMode(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func serveFlags(mode, flushInterval string) []string {
	return []string{
		"--like-mode=" + mode, "--view-mode=" + mode, "--flush-interval=" + flushInterval,
		"--view-window=1h", "--search-window=1h", "--lock-wait=30s",
	}
}

// run gives the output of a command that must succeed.
func run(t *testing.T, binary apptest.Binary, stores apptest.Stores, args ...string) string {
	t.Helper()
	binary.Env = stores.Env()
	result := binary.Start(t, args...).Wait()
	require.Zero(t, result.Status, "%q: %s", args, result.Stderr)
	return result.Stdout
}

func member(i int) string { return "member-" + strconv.Itoa(i) }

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

// item has the fields that the release gives to the items of any list. Later releases may add others.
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
