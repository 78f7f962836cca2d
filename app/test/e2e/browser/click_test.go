//go:build slow

package browser_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAnEventTellsOfThePostThatWasClicked(t *testing.T) {
	b := newBlog(t)
	other := b.api.Create(apptest.Board("16"))
	b.visitAsAnn()
	b.eval(`window.own = [], post.addEventListener("likechange", ({ detail }) => own.push(detail.id))`)

	t.Log("the button is reused")
	b.gate.holding(func() { b.eval(`post.click(), post.setAttribute("board", "16")`) })
	b.heard("likechange board 15 like true 1")
	b.shows("[board]", "Like, not pressed, 0")
	assert.Empty(t, b.eval("own"), "its own listener would take the event for the new post's")

	t.Log("a failure is not shown on the new post")
	b.gate.spoil("PUT /like", refuse(http.StatusServiceUnavailable, `{"code":"overloaded","detail":"full"}`))
	b.eval(`post.click(), post.setAttribute("board", "15")`)
	b.heard("likeerror board 16 like overloaded full")
	assert.Empty(t, b.eval("said(post)"))
	b.gate.faults.Clear()

	t.Log("the button is removed, with its parent")
	b.eval(`document.body.appendChild(document.createElement("li")).append(post), post.setAttribute("board", "16")`)
	b.await("post.state", "open")
	b.gate.holding(func() { b.eval(`post.click(), post.parentNode.remove()`) })
	b.heard("likechange board 16 like true 1")
	assert.Equal(t, "16", b.eval("own"))
	assert.True(t, b.api.Liked(other, "ann").Liked)
}

func TestAClickWhoseReplyIsLostIsKept(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	applied := b.gate.applied
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

	b.gate.spoil("PUT /like", applied(hangUp))
	b.click("[board]")
	b.heard("likechange board 15 like true 1")
	b.hearts("Like, pressed, 1", "Like, not pressed, 1")

	b.gate.spoil("DELETE /like", applied(refuse(http.StatusBadGateway, "<h1>Bad Gateway</h1>")))
	b.click("[board]")
	b.heard("likechange board 15 like false 0")

	b.gate.spoil("PUT /up", applied(refuse(http.StatusGatewayTimeout, `{"code":"outcome_unknown","detail":"perhaps"}`)))
	b.click("[reaction=up]")
	b.heard("likechange answer 5 up true 1")

	t.Log("one that never arrived is taken back")
	b.gate.spoil("PUT /down", hangUp)
	b.click("[reaction=down]")
	b.heard("likeerror answer 5 down no_reply likelock did not answer")
	b.await(`[...document.querySelectorAll("[reaction]")].map((vote) => vote.liked)`, "true,false")
}

func TestAFailedClickIsReadableAndHasAStringCode(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	b.do(chromedp.EmulateViewport(320, 400))
	// The button is in a corner of the window, in a box that clips. The observer gives the share of the text that shows.
	b.eval(`(() => {
		const box = document.body.appendChild(document.createElement("div"));
		box.style = "position: fixed; right: 0; bottom: 0; overflow: hidden; white-space: nowrap; transform: scale(1)";
		box.append(post);
		configure({ errorLabel: "Ihre Reaktion wurde leider nicht gespeichert. Bitte versuchen Sie es gleich noch einmal." });
		window.shares = [];
		const status = post.shadowRoot.querySelector("[role=status]");
		const observer = new IntersectionObserver((seen) => {
			shares.push(seen[0].intersectionRatio > 0.99 && seen[0].boundingClientRect.height > 10 && status.scrollWidth <= status.clientWidth);
			observer.disconnect();
		});
		post.addEventListener("likeerror", () => observer.observe(status));
	})()`)

	b.gate.spoil("PUT /like", refuse(http.StatusTooManyRequests, `{"code":429,"message":"slow down"}`))
	b.click("[board]")
	b.heard("likeerror board 15 like no_reply a proxy answered with status 429 in place of likelock")
	b.await("shares", "true")

	t.Log("the browser's own errors have numbers as codes")
	b.eval(`(window.plainFetch = fetch, window.fetch = (url, init) =>
		init.method === "PUT" ? Promise.reject(new DOMException("signal timed out", "TimeoutError")) : plainFetch(url, init))`)
	b.click("[board]")
	b.heard("likeerror board 15 like no_reply likelock did not answer")
	b.eval(`configure({ token: () => Promise.reject(new DOMException("aborted", "AbortError")) })`)
	b.click("[board]")
	b.heard("likeerror board 15 like no_token the token function failed: aborted")
}

func TestAClickThatIsNeverAnsweredEndsWithinTenSeconds(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	const saving = `post.shadowRoot.querySelector("button").part.contains("saving")`

	t.Log("neither the write nor the look at its outcome is answered")
	writes, reads := b.gate.stall("PUT /like"), b.gate.stall("GET /15")
	b.click("[board]")
	b.eventually("the write", func() bool { return writes.Load() == 1 })
	pending := b.eval("[post.liked, " + saving + "]")
	b.eval("elapse(7000)")
	b.eventually("the look", func() bool { return reads.Load() == 1 })
	b.eval("elapse(3000)")
	b.heard("likeerror board 15 like no_reply likelock did not answer")
	assert.Equal(t, "true,true", pending)
	assert.Equal(t, "false,false", b.eval("[post.liked, "+saving+"]"))

	t.Log("the write was stored")
	b.gate.faults.Clear()
	b.gate.spoil("PUT /like", b.gate.applied(hang))
	b.click("[board]")
	b.stored(post)
	b.eval("elapse(7000)")
	b.heard("likechange board 15 like true 1")

	t.Log("the token never comes")
	b.tokenHangs.Store(true)
	b.click("[board]")
	b.eval("elapse(10000)")
	b.heard("likeerror board 15 like no_token the token function failed: it did not answer")
	assert.Equal(t, "true", b.eval("post.liked"))
}

func TestAClickBeforeTheFirstTokenCounts(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--cors-origin=*", "--public=reads")
	server.Create(post)
	p := open(t, site(t, server.URL, `<like-button board="15"></like-button>`+listener,
		`const token = new Promise((resolve) => (window.answer = resolve)); LikeButton.configure({ token: () => token });`))

	p.click("like-button")
	p.eval("answer(null)")
	p.await("heard", "likesignin board 15 like")
	p.await(heart, "Like, not pressed, 0, disabled")

	p.reload()
	p.click("like-button")
	assert.Equal(t, "true", p.eval("post.liked"))
	p.eval(`answer("` + apptest.Token(t, "ann", time.Hour) + `")`)
	p.await("heard", "likechange board 15 like true 1")
	p.await(heart, "Like, pressed, 1")
}
