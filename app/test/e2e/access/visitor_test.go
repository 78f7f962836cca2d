package access_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestCrawlersAndPrefetchesAreNotCounted(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--public=views,searches", "--jwt-secret="+secret)
	board := server.Create(apptest.Board("1"))
	visitors := []apptest.Client{server.Anonymous(), server.Bearer(token(t, nil))}
	const crawler = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

	for _, header := range [][2]string{
		{"User-Agent", crawler}, {"Sec-Purpose", "prefetch;prerender"}, {"Purpose", "prefetch"}, {"X-Purpose", "preview"}, {"X-Moz", "prefetch"},
	} {
		for _, visitor := range visitors {
			for path, body := range map[string]any{
				board.Path("/views"):            nil,
				"/api/v1/targets/board/1/views": nil,
				"/api/v1/batch":                 `{"writes":[{"action":"view","target":"board:1"}]}`,
				"/api/v1/searches":              `{"keyword":"tea"}`,
			} {
				assert.Contains(t, string(visitor.With(header[0], header[1]).Do("POST", path, body).Expect(200).Body), `"counted":false`, "%s %s", path, header)
			}
		}
	}
	assert.Zero(t, server.Read(board).ViewCount)
	server.Anonymous().With("User-Agent", crawler).Do("POST", apptest.Board("2").Path("/views"), nil).Problem(404, "board_not_found")

	for _, visitor := range visitors {
		assert.True(t, visitor.With("User-Agent", "okhttp/4.12.0").View(board).Counted, "no window was opened")
	}
	assert.True(t, server.With("User-Agent", crawler).With("Sec-Purpose", "prefetch").View(board).Counted, "the backend decides for itself")
}

func TestVisitorsAreToldApartByTheNamedHeaderAlone(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--public=views", "--trusted-proxy=127.0.0.1", "--address-header=x-real-ip")
	board := server.Create(apptest.Board("1"))
	counted := func(server *apptest.Server, realIP, forwarded string) bool {
		return server.Anonymous().With("X-Real-IP", realIP).With(forwardedFor, forwarded).View(board).Counted
	}
	assert.True(t, counted(server, "[2001:db8::1]", "192.0.2.1"))
	assert.False(t, counted(server, "[2001:db8::2]:443", "192.0.2.2"))
	assert.True(t, counted(server, "198.51.100.1:443", "192.0.2.1"))
	assert.NotContains(t, server.Stop().Stderr, "proxy")

	unaware := apptest.Serve(t, stores, "--public=views")
	assert.True(t, counted(unaware, "", "192.0.2.1"))
	assert.False(t, counted(unaware, "", "192.0.2.2"))
	assert.Equal(t, 1, strings.Count(unaware.Stop().Stderr, "--trusted-proxy does not name"))
}
