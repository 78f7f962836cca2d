//go:build slow

package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// fromManual gives the code block of docs/browser.md that starts so, with its server replaced.
func fromManual(t *testing.T, start, likelock string) string {
	text, err := os.ReadFile("../../../../docs/browser.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```\\w+\n(" + regexp.QuoteMeta(start) + ".*?)```").FindStringSubmatch(string(text))
	require.NotNil(t, block, "no code block starts with %s", start)
	return strings.ReplaceAll(block[1], "https://likes.example.com", likelock)
}

// listener notes in `heard` each event that reaches the document, and lends the tests some names.
const listener = `<script>
	const heard = [];
	for (const type of ["likechange", "likeerror", "likesignin"]) {
		document.addEventListener(type, ({ detail }) => heard.push([type, ...Object.values(detail)].join(" ")));
	}
	const [post, remark] = document.querySelectorAll("like-button");
	const said = (button) => button.shadowRoot.querySelector("[role=status]").textContent;
	const configure = (changes) => customElements.get("like-button").configure(changes);
	const add = (id) => {
		const button = document.createElement("like-button");
		button.setAttribute("board", id);
		return document.body.appendChild(button);
	};
</script>`

// blog is a site that was set up as the manual says. Its cookie names the member, and bob has liked the comment.
type blog struct {
	page
	url  string
	api  apptest.Client
	gate *gate
	// badGateways is how many more times the token route answers 502.
	badGateways atomic.Int64
	// tokenHangs makes the token route leave its requests unanswered.
	tokenHangs atomic.Bool
}

var post, remark = apptest.Board("15"), apptest.Comment("7")

// newBlog opens the blog's login page, which has no button.
func newBlog(t *testing.T) *blog {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--cors-origin=*", "--public=reads")
	shell := exec.CommandContext(t.Context(), "bash", "-euc", fromManual(t, "put()", server.URL))
	shell.Env = append(os.Environ(), "API_KEY="+apptest.APIKey, "no_proxy=*")
	printed, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	server.Like(remark, "bob")

	b := &blog{api: server.Client, gate: newGate(t, server.URL)}
	snippet := fromManual(t, "<like-button", b.gate.url)
	routes := http.NewServeMux()
	for path, body := range map[string]string{"/{$}": clock + snippet + listener, "/login": "Sign in. It's free."} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `<!doctype html><html lang="en"><meta charset="utf-8">`+body)
		})
	}
	routes.HandleFunc("/my/likelock-token", func(w http.ResponseWriter, r *http.Request) {
		switch cookie, err := r.Cookie("member"); {
		case b.tokenHangs.Load():
			hang(w, r)
		case b.badGateways.Add(-1) >= 0:
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
		case err != nil:
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		case cookie.Value == "expired":
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			_, _ = io.WriteString(w, apptest.Token(t, cookie.Value, time.Hour)+"\n")
		}
	})
	own := httptest.NewServer(routes)
	t.Cleanup(own.Close)
	b.url, b.page = own.URL, open(t, own.URL+"/login")
	return b
}

// signIn changes the member, and does not tell the page.
func (b *blog) signIn(member string) { b.eval(`document.cookie = "member=` + member + `"`) }

// leave goes to a page that has no button.
func (b *blog) leave() { b.visit(b.url + "/login") }

func (b *blog) signOut() { b.eval(`document.cookie = "member=; max-age=0"`) }

// visitAsAnn opens the page with the buttons as a member who has liked nothing.
func (b *blog) visitAsAnn() {
	b.t.Helper()
	b.signIn("ann")
	b.visit(b.url)
	b.hearts("Like, not pressed, 0", "Like, not pressed, 1")
}

// hearts waits until the buttons of the post and the comment are as wanted.
func (b *blog) hearts(want ...string) {
	b.t.Helper()
	b.shows("[board='15'], [comment]", want...)
}

func (b *blog) eventually(what string, holds func() bool) {
	b.t.Helper()
	require.Eventually(b.t, holds, apptest.Patience, 10*time.Millisecond, what)
}

// anyReply gives the text of whatever reply the token route has.
const anyReply = `configure({ token: () => fetch("/my/likelock-token").then((reply) => reply.text()) })`

func TestAVisitorSeesCountsAndIsAskedToSignIn(t *testing.T) {
	b := newBlog(t)
	for _, signOut := range []func(){b.signOut, func() { b.signIn("expired") }} {
		for _, script := range []string{"0", anyReply} {
			signOut()
			b.visit(b.url)
			b.eval(script)
			b.shows("like-button", "Like, not pressed, 0, disabled", "Like, not pressed, 1, disabled",
				"Vote up, not pressed, 0, disabled", "Vote down, not pressed, 0, disabled")
			b.click("[comment]")
			b.heard("likesignin comment 7 like")
		}
	}
	for credential := range b.gate.credentials.Range {
		assert.Empty(t, credential)
	}
	assert.Zero(t, b.gate.writes.Load())

	t.Log("after a sign-in elsewhere, the next click counts")
	b.signIn("ann")
	b.click("[board]")
	b.heard("likechange board 15 like true 1")
}

func TestHeartsAndClicksBelongToWhoeverIsSignedIn(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	b.click("[board]")
	b.heard("likechange board 15 like true 1")

	t.Log("the page is not told of the change")
	b.signOut()
	b.click("[comment]")
	b.heard("likesignin comment 7 like")
	b.hearts("Like, not pressed, 1, disabled", "Like, not pressed, 1, disabled")
	b.signIn("ann")
	b.eval("configure()")
	b.hearts("Like, pressed, 1", "Like, not pressed, 1")
	b.signIn("cy")
	b.click("[comment]")
	b.heard("likechange comment 7 like true 2")
	b.hearts("Like, not pressed, 1", "Like, pressed, 2")
	assert.True(t, b.api.Liked(remark, "cy").Liked)
	assert.False(t, b.api.Liked(remark, "ann").Liked)

	t.Log("cy's clicks are still on their way when dee signs in and clicks")
	b.gate.holding(func() {
		b.click("[reaction=up]")
		b.eventually("the write", func() bool { return b.gate.inFlight.Load() == 1 })
		b.eval(`configure({ token: "` + apptest.Token(t, "cy", time.Hour) + `" })`)
		b.click("[reaction=down]")
		assert.Equal(t, "false", b.eval(`(configure({ token: () => "`+apptest.Token(t, "dee", time.Hour)+`" }), remark.liked)`))
		b.shows("[reaction]", "Vote up, not pressed, 0", "Vote down, not pressed, 0")
		b.click("[reaction=up]")
	})
	b.heard("likechange answer 5 up true 1")
	b.shows("[reaction]", "Vote up, pressed, 1", "Vote down, not pressed, 1")
	for member, vote := range map[string]string{"cy": "down", "dee": "up"} {
		assert.Equal(t, []string{vote}, apptest.JSON[struct{ Mine []string }](b.api.As(member).Get("/api/v1/targets/answer/5")).Mine)
	}
}

func TestTheTokenIsAskedForAgainAfterAFailure(t *testing.T) {
	b := newBlog(t)
	b.signIn("bob")
	b.badGateways.Store(1)
	b.visit(b.url)
	b.hearts("Like, not pressed, 0", "Like, pressed, 1")

	t.Log("at a click")
	b.badGateways.Store(1)
	b.click("[board]")
	b.heard("likechange board 15 like true 1")

	t.Log("a route that stays down costs the click, and not the hearts")
	b.badGateways.Store(1000)
	b.click("[board]")
	b.heard("likeerror board 15 like no_token the token function failed: status 502")
	assert.Equal(t, "true,true", b.eval("[post.liked, remark.liked]"))

	t.Log("a function that gives the error page's text")
	b.badGateways.Store(1)
	b.eval(anyReply)
	b.hearts("Like, pressed, 1", "Like, pressed, 1")
}
