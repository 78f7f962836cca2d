package access_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

const allowOrigin = "Access-Control-Allow-Origin"

func preflight(client apptest.Client) apptest.Reply {
	return client.Anonymous().With("Access-Control-Request-Method", "PUT").With("Access-Control-Request-Headers", "authorization").
		Do("OPTIONS", apptest.Board("1").Path("/like"), nil)
}

func TestOnlyListedOriginsMayReadReplies(t *testing.T) {
	t.Parallel()
	const site = "https://site.test"
	server := apptest.Serve(t, apptest.NewStores(t), "--cors-origin=HTTPS://Site.test:443/", "--cors-origin=http://localhost:5173",
		"--public=reads", "--rate-limit=1/1h")
	page := server.With("Origin", site)

	for range 3 { // More than the rate limit, which preflights do not use up.
		header := preflight(page).Expect(204).Header
		assert.Equal(t, site, header.Get(allowOrigin))
		assert.Contains(t, header.Get("Access-Control-Allow-Methods"), "PUT")
		assert.Contains(t, header.Get("Access-Control-Allow-Headers"), "Authorization")
		assert.Equal(t, "7200", header.Get("Access-Control-Max-Age"))
		assert.Empty(t, header.Get("Access-Control-Allow-Credentials"))
	}
	preflight(server.With("Origin", "http://localhost:5173")).Expect(204)

	for _, r := range routes {
		response, _ := r.send(t, page.As("ann")) //nolint:bodyclose // send has closed it.
		if r.mark != open {
			assert.Equal(t, site, response.Header.Get(allowOrigin), r)
		}
	}
	for _, reply := range []apptest.Reply{
		page.Anonymous().Get(counts).Expect(200),
		page.Anonymous().Get(counts).Expect(429),
		page.Bearer("wrong").Get(counts).Expect(401),
		page.Get("/nowhere").Expect(404),
		page.Do("POST", counts, nil).Expect(405),
		page.With("X-Padding", strings.Repeat("x", 257<<10)).Get(counts).Expect(413),
	} {
		assert.Equal(t, site, reply.Header.Get(allowOrigin), reply)
		assert.Contains(t, reply.Header.Get("Access-Control-Expose-Headers"), "Retry-After", reply)
	}

	for _, origin := range []string{"http://site.test", "https://site.test.other.test", "https://site.test:8443", "null"} {
		other := server.With("Origin", origin)
		refusal := preflight(other)
		assert.Contains(t, refusal.Problem(403, "forbidden").Detail, "--cors-origin")
		assert.Empty(t, refusal.Header.Get(allowOrigin), origin)
		assert.Empty(t, other.Get(counts).Expect(200).Header.Get(allowOrigin), origin)
	}
	assert.Equal(t, "Origin", server.Get("/openapi.yaml").Header.Get("Vary"), "a cache must not give this reply to a page")
}

func TestOriginsAreAllOrNoneByTheFlag(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	all := apptest.Serve(t, stores, "--cors-origin=*").With("Origin", "https://any.test")
	assert.Equal(t, "*", preflight(all).Expect(204).Header.Get(allowOrigin))
	assert.Equal(t, "*", all.Get(counts).Header.Get(allowOrigin))

	none := apptest.Serve(t, stores).With("Origin", "https://any.test")
	assert.Empty(t, preflight(none).Header.Get(allowOrigin))
	assert.Empty(t, none.Get(counts).Header.Get(allowOrigin))
}
