//go:build slow

package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestLongWorkShowsItsProgressAndGoesOnAfterA504(t *testing.T) {
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--lock-wait=300ms")
	db := stores.DB(t)
	apptest.Fill(db, `SELECT n AS id, 'spam' AS member_id FROM generate_series(100, 299) n`)
	p := signIn(t, server.URL, "member?id=spam")

	// stall holds one target, so that the work does all the others and then ends in 504, until the target is released.
	stall := func(clicks ...string) (release func()) {
		t.Helper()
		tx := db.MustBegin()
		t.Cleanup(func() { _ = tx.Rollback() })
		tx.MustExec(`SELECT FROM likelock.stored_targets WHERE id = '200' FOR UPDATE`)
		p.click(clicks...)
		p.shows("dialog", "199 of 200", "Going on from where it stopped")
		p.await(`document.querySelector("progress").position`, "0.995")
		return func() { require.NoError(t, tx.Rollback()) }
	}

	stall("Void…", "Void")()
	p.shows("#notice", "Voided 200 reactions of 1 member.")

	release := stall("Undo")
	p.click("Stop")
	p.shows("#notice", "Undoing did not finish.")
	p.shows(card("Their voids"), "partly undone")
	p.await(`control("Go on undoing").tagName`, "BUTTON")
	release()
	p.click("Go on undoing")
	p.shows(".summary", "Reactions given 200")

	release = stall("Void…", "Void")
	p.click("Stop")
	p.shows("#notice", "Voiding did not finish.")
	p.do(chromedp.Reload())
	p.shows(card("Their voids"), "unfinished")
	release()
	p.click("Go on")
	p.shows("#notice", "Voided 200 reactions of 1 member.")
	assert.Equal(t, "1", read(server.Client, "/api/v1/members/spam", "voids"), "going on should not make a second void")
	p.click("Undo")
	p.shows(".summary", "Reactions given 200")

	stall("Erase…", "Erase")()
	p.shows("#notice", "Erased spam.")
	assert.Equal(t, "0", read(server.Client, "/api/v1/members/spam", "reactions"))
}

func TestTheConsoleReachesItsServer(t *testing.T) {
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", apptest.JWTSecret)

	t.Run("under a strict policy", func(t *testing.T) {
		anyone := server.For(t).Anonymous()
		policy := anyone.Get("/admin/").Expect(200).Header.Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'", "trusted-types 'none'"} {
			assert.Contains(t, policy, rule)
		}
		assert.NotRegexp(t, `unsafe|\*|:`, policy)
		anyone.Get("/admin/missing.js").Expect(404)
	})

	t.Run("only with the right key, which stays in its tab", func(t *testing.T) {
		p := open(t, server.URL+"/admin#/bans")
		for _, wrong := range []string{"wrong", "열쇠", apptest.Token(t, "ann", time.Hour)} {
			p.fill("API key", wrong)
			p.click("Sign in")
			p.shows("[role=alert]", "That is not an API key of this server.")
			p.await(`sessionStorage.length`, "0")
		}
		p.fill("API key", apptest.APIKey)
		p.follow("Sign in", "Bans")
		p.await(`[location.href, localStorage.length, document.cookie]`, server.URL+"/admin/#/bans,0,")
		p.await(script(`performance.getEntriesByType("resource").some(({name}) => name.includes(%s) || !name.startsWith(%s))`,
			apptest.APIKey, server.URL), "false")

		p.eval(`sessionStorage.setItem(sessionStorage.key(0), "a key that has been withdrawn")`)
		p.click("Voids")
		p.shows("main", "The server no longer accepts this API key.")
		p.fill("API key", apptest.APIKey)
		p.follow("Sign in", "Voids")
		open(t, server.URL+"/admin/").shows("h1", "Moderators’ console")
		p.follow("Sign out", "Moderators’ console")
		p.await(`sessionStorage.length`, "0")
	})

	upstream, err := url.Parse(server.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		http.Error(w, "<h1>Bad gateway</h1>", http.StatusBadGateway)
	}
	proxy := httptest.NewServer(http.StripPrefix("/some/prefix", forward))
	defer proxy.Close()

	t.Run("behind a prefix", func(t *testing.T) {
		p := open(t, proxy.URL+"/some/prefix/admin#/member?id=pat")
		p.fill("API key", apptest.APIKey)
		p.click("Sign in", "Ban")
		p.shows("h1", "banned")
		assert.Equal(t, "true", read(server.For(t), "/api/v1/members/pat", "banned"))
	})

	t.Run("or says that it is down", func(t *testing.T) {
		reader, writer := signIn(t, proxy.URL+"/some/prefix", "bans"), signIn(t, server.URL, "member?id=dan")
		stranger := open(t, server.URL+"/admin/")
		stranger.fill("API key", apptest.APIKey)
		server.Kill()

		stranger.click("Sign in")
		stranger.shows("[role=alert]", "The server cannot be reached.")
		reader.click("Kinds")
		reader.shows("main", "The server is not answering", "status 502")
		writer.click("Erase…")
		writer.shows("dialog", "Nothing was changed", "The server cannot be reached.")
		writer.click("Close", "Ban")
		writer.shows("dialog", "The server cannot be reached. It may be down")

		server.Restart()
		writer.click("Try again")
		writer.shows("h1", "banned")
		reader.follow("Try again", "Kinds")
		reader.await(`document.querySelectorAll("[role=alert]").length`, "0")
	})
}
