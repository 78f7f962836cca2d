//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// site is an application's page, on another origin than likelock's.
func site(t *testing.T, likelock, buttons, script string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><html lang="en"><meta charset="utf-8"><input>%s
			<script type="module">import { LikeButton } from "%s/like-button.js"; %s</script>`, clock+buttons, likelock, script)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheButtonOnAnotherSite(t *testing.T) {
	t.Parallel()
	stores, flags := apptest.NewStores(t), []string{"--jwt-secret=" + apptest.JWTSecret, "--cors-origin=*", "--public=reads"}
	one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
	board := one.Create(apptest.Board("1"))
	one.Like(board, "bob")
	g := newGate(t, one.URL)
	const button = `<like-button board="1"></like-button>`
	// Her first token has expired, so the button must ask for another.
	ann := open(t, site(t, g.url, button, fmt.Sprintf(`LikeButton.configure({ token: ({ refresh }) => refresh ? %q : %q });
		addEventListener("likechange", (event) => (window.saved = event.detail.liked));`, apptest.Token(t, "ann", time.Hour), apptest.Token(t, "ann", -time.Hour))))
	visitor := open(t, site(t, two.URL, button, `addEventListener("likesignin", () => (document.title = "sign in"));`))
	ann.await(heart, "Like, not pressed, 1")
	visitor.await(heart, "Like, not pressed, 1, disabled")

	// agree waits until both browsers and the server say the same.
	agree := func(pressed string, count int) {
		t.Helper()
		ann.await("window.saved", fmt.Sprint(pressed == "pressed"))
		ann.eval("delete window.saved")
		assert.Equal(t, apptest.LikeState{Liked: pressed == "pressed", LikeCount: count}, two.Liked(board, "ann"))
		ann.await(heart, fmt.Sprintf("Like, %s, %d", pressed, count))
		visitor.await(heart, fmt.Sprintf("Like, not pressed, %d, disabled", count))
	}
	click := chromedp.Click(chromedp.CSS("like-button"))

	t.Log("a click shows at once, before the server has it")
	g.shut.Lock()
	ann.do(click)
	shown, stored := ann.eval(heart), one.Read(board).LikeCount
	g.shut.Unlock()
	assert.Equal(t, "Like, pressed, 2", shown)
	assert.Equal(t, 1, stored)
	agree("pressed", 2)

	t.Log("ten fast clicks, then eleven")
	for _, clicks := range []int{10, 11} {
		g.shut.Lock()
		for range clicks {
			ann.do(click)
		}
		g.shut.Unlock()
		agree(map[int]string{10: "pressed", 11: "not pressed"}[clicks], 2-clicks%2)
	}
	assert.False(t, g.overlapped.Load(), "two writes were in flight at once")

	t.Log("the keyboard")
	ann.do(chromedp.Focus(chromedp.CSS("input")))
	ann.do(chromedp.KeyEvent("\t"), chromedp.KeyEvent("\r"))
	agree("pressed", 2)
	ann.do(chromedp.KeyEvent(" "))
	agree("not pressed", 1)

	t.Log("a write that fails is taken back, and said")
	g.refused.Store(new("/like"))
	ann.do(click)
	ann.await(heart, "Like, not pressed, 1, Not saved. Try again.")

	t.Log("a visitor's click asks for a sign-in")
	visitor.do(click)
	visitor.await("document.title", "sign in")
	assert.Equal(t, 1, one.Read(board).LikeCount)
}
