//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// explained gives the state of the post's button, what it shows for a count, and its tooltip.
const explained = `[post.state, ...["#count", "button"].map((part) => post.shadowRoot.querySelector(part))
	.map((element) => element.title || element.textContent)].join("|")`

func TestAButtonWithoutACountSaysWhy(t *testing.T) {
	b := newBlog(t)
	b.signIn("ann")
	b.gate.spoil("GET /counts", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	b.visit(b.url)
	b.await(explained, "unavailable|–|The count could not be loaded.")

	t.Log("it takes a click meanwhile, and recovers by itself")
	b.click("[board]")
	b.heard("likechange board 15 like true 1")
	b.gate.faults.Clear()
	b.await(explained, "open|1|1")
	b.hearts("Like, pressed, 1", "Like, not pressed, 1")

	t.Log("reads are not public")
	b.gate.spoil("GET /kinds", refuse(http.StatusUnauthorized, `{"code":"unauthenticated","detail":"send a token"}`))
	b.signOut()
	b.visit(b.url)
	b.await(explained, "unavailable|–|Please sign in.")
	b.eval(`addEventListener("likesignin", () => (window.shown = said(post)))`)
	b.click("[board]")
	b.await("window.shown", "Please sign in.")
}

func TestCountsStayLiveWithAnExpiredToken(t *testing.T) {
	b := newBlog(t)
	b.api.Like(remark, "ann")
	expired := fmt.Sprintf("%q", apptest.Token(t, "ann", -time.Hour))
	for i, source := range []string{
		expired,
		`({ refresh }) => refresh ? Promise.reject(new Error("down")) : ` + expired,
		`() => window.renewed ?? ` + expired,
	} {
		b.visit(b.url)
		b.eval(`configure({ token: ` + source + ` })`)
		b.api.Like(post, fmt.Sprint("reader ", i))
		b.hearts(fmt.Sprint("Like, not pressed, ", i+1), "Like, not pressed, 2")
	}
	b.api.Like(post, "bob")
	b.await("post.count", "4")

	t.Log("a click asks for a sign-in, as trying again would not help")
	b.eval(`addEventListener("likeerror", () => (window.shown = said(post)))`)
	b.click("[board]")
	b.await(`[heard.map((event) => event.split(" ")[0]), window.shown]`, "likeerror,likesignin,Please sign in.")

	t.Log("a good token brings the member's other reactions back")
	b.eval(`window.renewed = "` + apptest.Token(t, "ann", time.Hour) + `"`)
	b.click("[board]")
	b.hearts("Like, pressed, 5", "Like, pressed, 2")
}

func TestAVoteOnAnotherDeviceShows(t *testing.T) {
	t.Parallel()
	v := newVoter(t)
	v.click("#down")
	v.told("down true 1", "down")

	t.Log("a count of 0 needs no lookup to release the button")
	v.eval(`window.wrong = false, new MutationObserver(() => (wrong ||= down.liked && down.count === 0))
		.observe(down.shadowRoot, { subtree: true, attributes: true })`)
	v.api.As("ann").Do(http.MethodDelete, answer+"/reactions/down", nil).Expect(http.StatusOK)
	v.shows(".vote", "Up, not pressed, 1", "Down, not pressed, 0")
	assert.Equal(t, "false", v.eval("wrong"))

	t.Log("a vote that others have given too")
	v.api.As("ann").Do(http.MethodPut, answer+"/reactions/up", nil).Expect(http.StatusOK)
	v.shows(".vote", "Up, pressed, 2", "Down, not pressed, 0")
}

func TestABusyTargetIsNotLookedUpAtEachChange(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	b.eval(`performance.clearResourceTimings()`)
	began := time.Now()
	for i := range 8 {
		b.api.Like(post, fmt.Sprint("reader ", i))
		b.await("post.count", fmt.Sprint(i+1))
	}
	lookups := `performance.getEntriesByType("resource").filter(({ name }) => name.includes("/counts")).length`
	assert.Equal(t, "true", b.eval(fmt.Sprint(lookups, " <= ", 2+int(time.Since(began)/(5*time.Second)))))
}
