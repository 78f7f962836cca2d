//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	ringQuestion = "Why is MaxHost the best hosting ever?"
	gitQuestion  = "How do I undo a git rebase?"
	// git selects what is in that question's card.
	git = "[data-id='" + gitQuestion + "'] "
	top = "article:first-child h3"
)

// demo is a `likelock dev`, and a window on its page.
type demo struct {
	page
	dev       *apptest.Process
	api       apptest.Client
	url, data string
}

func startDemo(t *testing.T) demo {
	t.Parallel()
	d := demo{data: "--data-dir=" + t.TempDir()}
	d.dev = apptest.Build(t).Start(t, "dev", "--listen=127.0.0.1:0", d.data)
	t.Cleanup(func() {
		select {
		case <-d.dev.Done():
		default:
			d.dev.Stop()
		}
	})
	d.url = d.dev.Await(`Demo page +(\S+)/\s`)[1]
	d.api = apptest.NewClient(t, d.url).Bearer("dev")
	return d
}

// opened gives the demo with a new window on it, in which ann is signed in.
func (d demo) opened(t *testing.T) demo {
	d.api, d.page = d.api.For(t), open(t, d.url)
	d.reads("#member", "ann")
	d.await(`document.querySelector("`+git+`like-button")?.state`, "open")
	return d
}

func questionPath(id string) string { return "/api/v1/targets/question/" + url.PathEscape(id) }

// The steps share one `likelock dev`, which is slow to start, and run in order.
func TestTheDemoForum(t *testing.T) {
	d := startDemo(t)
	t.Run("opening it adds no view and leaves the feed off", func(t *testing.T) {
		everything := func() string {
			return string(d.api.For(t).Get("/api/v1/targets/question").Body) + string(d.api.For(t).Get("/api/v1/targets/board").Body)
		}
		before := everything()
		w := d.opened(t)
		w.await(`performance.getEntriesByType("resource").filter(({ name }) => name.includes("sort=hot")).length > 1`, "true")
		assert.Equal(t, before, everything())
		w.api.Get("/api/v1/changes").Problem(http.StatusConflict, "changes_off")
		assert.Equal(t, "/admin/", w.eval(`document.querySelector("a").pathname`))
	})
	t.Run("the front page follows a void and its undoing", func(t *testing.T) { d.opened(t).voidTheRing() })
	t.Run("views and new questions reach other windows", func(t *testing.T) { d.opened(t).showIn(d.opened(t)) })
	t.Run("a bookmark is shown to its member alone", func(t *testing.T) { d.opened(t).bookmarkBeside(d.opened(t)) })
	t.Run("a guest's thanks become the member's", func(t *testing.T) { d.opened(t).thankAsAGuest() })
	t.Run("it is readable at any width", func(t *testing.T) { d.opened(t).checkLooks() })
}

func (d demo) voidTheRing() {
	d.reads(top, ringQuestion)
	d.do(chromedp.Focus(chromedp.CSS(git + "summary")))
	for i := 1; i <= 5; i++ {
		d.api.Do(http.MethodPut, fmt.Sprint("/api/v1/voids/", i), map[string]string{"member_id": fmt.Sprint("deal_fan", i)}).Expect(http.StatusCreated)
	}
	d.reads(top, gitQuestion)
	assert.Equal(d.t, "summary", d.eval("document.activeElement.localName"), "a question that moves keeps the focus")
	for i := 1; i <= 5; i++ {
		d.api.Do(http.MethodDelete, fmt.Sprint("/api/v1/voids/", i), nil).Expect(http.StatusNoContent)
	}
	d.reads(top, ringQuestion)
}

func (d demo) showIn(other demo) {
	other.reads(git+".views", "41 views")
	d.click(git + "summary")
	d.reads(git+".text", "Find the old head in git reflog, and reset to it.", "Right after it, git reset --hard ORIG_HEAD.", "Clone the repository again.")
	other.reads(git+".views", "42 views")

	const html = `<img src=x onerror="document.title=1">`
	d.submit("#ask", html)
	other.await(texts("h3")+fmt.Sprintf(".includes(%q)", html), "true")
	for _, keyword := range []string{html, strings.ToUpper(html)} {
		d.submit("#search", keyword)
	}
	other.await(texts("#searches li")+fmt.Sprintf(".includes(%q)", html+"2"), "true")
	assert.Equal(d.t, "0 likelock demo", other.eval(`document.images.length + " " + document.title`))

	d.t.Log("a question cannot be taken from its owner, and the refusal goes when the text does")
	d.submit("#ask", gitQuestion)
	d.reads("#ask .problem", "Someone has asked that already.")
	assert.Equal(d.t, "bob", apptest.JSON[struct{ Owner string }](d.api.Get(questionPath(gitQuestion))).Owner)
	d.do(chromedp.SendKeys(chromedp.CSS("#ask input"), "!"))
	d.reads("#ask .problem", "")

	d.t.Log("a hidden question leaves the page")
	d.api.Do(http.MethodPut, questionPath(html), `{"state":"hidden"}`).Expect(http.StatusOK)
	other.await(texts("h3")+fmt.Sprintf(".includes(%q)", html), "false")
}

func (d demo) bookmarkBeside(other demo) {
	const save, label = git + "[reaction=bookmark]", "Save, in private: " + gitQuestion
	other.submit("#sign-in", "zoe")
	other.reads("#member", "zoe")
	// This notes each reply to the page that names ann's bookmark, or a bookmark of any member's.
	other.eval(`window.leaks = [], ((fetch) => (window.fetch = async (...request) => {
		const reply = await fetch(...request);
		if (!reply.url.includes("/events")) reply.clone().text().then((text) => /"bookmark"[^:]/.test(text) && leaks.push(text));
		return reply;
	}))(fetch)`)
	d.click(save, git+"[reaction=up]")
	d.shows(save, label+", pressed")
	// The vote is written after the bookmark, so the other window has had every chance to hear of both.
	other.shows(git+"[reaction=up]", "Vote up: "+gitQuestion+", not pressed, 7")
	other.eval(`performance.clearResourceTimings(), customElements.get("like-button").refresh()`)
	other.await(`["/counts", "sort=hot"].every((part) => performance.getEntriesByType("resource").some(({ name }) => name.includes(part)))`, "true")
	other.shows(save, label+", not pressed")
	assert.Empty(d.t, other.eval("leaks"))

	d.t.Log("nor to the next member in the same window, who outlasts a reload")
	d.submit("#sign-in", "zoe")
	d.shows(save, label+", not pressed")
	d.reload()
	d.reads("#member", "zoe")
}

func (d demo) thankAsAGuest() {
	const thanks, label = git + "[reaction=thanks]", "Thanks: " + gitQuestion
	d.eval(`window.heard = [], addEventListener("likechange", ({ detail }) => heard.push(detail.reaction))`)
	d.click("#sign-out", thanks)
	d.heard("thanks")
	d.click(git + "[reaction=down]")
	d.reads("#sign-in .problem", "Sign in for that. A guest can only say thanks.")
	d.submit("#sign-in", "newcomer")
	d.reads("#member, #sign-in .problem", "newcomer", "")
	d.shows(thanks, label+", pressed, 3")
	assert.Equal(d.t, []string{"thanks"}, apptest.JSON[struct{ Mine []string }](d.api.As("newcomer").Get(questionPath(gitQuestion))).Mine)
}

func (d demo) checkLooks() {
	d.click(git + "summary")
	d.await(`document.querySelector(".answers like-button")?.state`, "open")
	d.await(`document.querySelector("`+git+`reaction-bar").shadowRoot.querySelectorAll("[aria-pressed]").length`, "2")
	d.fits("desktop", 1280)
	d.fits("tablet", 768)
	d.fits("small-phone", 320)
	d.await(`[...document.querySelectorAll("like-button, reaction-bar, input, summary, button")].every((e) => e.offsetHeight >= 40)`, "true")
	for _, scheme := range []string{"light", "dark"} {
		d.eval(`document.documentElement.style.colorScheme = "` + scheme + `"`)
		assert.Empty(d.t, d.eval(faint), scheme)
		d.photograph("phone-" + scheme)
	}
}

// holdHammer starts a burst, which a row lock keeps from ending until the function that it gives is called.
func (d demo) holdHammer() (release func()) {
	db := sqlx.MustOpen("postgres", d.dev.Await(`PostgreSQL +(postgres\S+)\s`)[1])
	d.t.Cleanup(func() { _ = db.Close() }) // PostgreSQL may have stopped by then.
	holder := db.MustBegin()
	holder.MustExec(`SELECT FROM likelock.stored_targets WHERE id = 'hammered' FOR UPDATE`)
	d.api.Do(http.MethodPost, "/demo/hammer/hammered", nil).Expect(http.StatusAccepted)
	require.Eventually(d.t, func() bool {
		var waits bool
		return db.Get(&waits, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND locktype = 'transactionid')`) == nil && waits
	}, apptest.Patience, 10*time.Millisecond)
	d.reads("#burst", "Hammering…")
	return func() { require.NoError(d.t, holder.Rollback()) }
}

func TestTheDemoPageOutlastsAReloadAndAnOutage(t *testing.T) {
	d := startDemo(t).opened(t)

	t.Log("a burst goes on through a reload, and the new page has its figures")
	d.eval(`new MutationObserver(() => hammer.ariaDisabled === "true" && location.reload()).observe(hammer, { attributes: true }), window.old = true`)
	d.click("#hammer")
	d.await("window.old", "undefined")
	d.await(`burst.textContent.split(", at ")[0]`, "20,000 likes accepted and 0 failed")
	d.shows("#load like-button", "Like the hammered post, not pressed, 20,000")

	t.Log("likelock is stopped during a burst")
	release := d.holdHammer()
	d.dev.Signal(syscall.SIGTERM)
	release()
	assert.Zero(t, d.dev.Wait().Status)
	const silent = "likelock is not answering. Is likelock dev still running?"
	d.reads("#outage", silent+" What you see may be out of date, and this page keeps trying.")
	d.submit("#search", "tea")
	d.click("#hammer")
	d.reads("#search .problem, #load .problem", silent, silent)
	d.fits("outage", 360)

	t.Log("each error goes with its cause, and the page says what became of the burst")
	dev := apptest.Build(t).Start(t, "dev", "--listen="+strings.TrimPrefix(d.url, "http://"), d.data)
	defer dev.Stop()
	redis := apptest.Stores{RedisURL: dev.Await(`Redis +(redis\S+)\s`)[1]}.Redis(t)
	d.reads("#outage, #search .problem, #load .problem", "", "", "")
	d.await(`burst.textContent.includes("The run was cut short")`, "true")

	t.Log("a store is down")
	_ = redis.Shutdown(t.Context()).Err() // It ends without a reply.
	d.eval(`new MutationObserver(([{ target }]) => (window.told ||= target.textContent)).observe(search.querySelector(".problem"), { childList: true })`)
	d.submit("#search", "tea")
	d.await("window.told", "likelock is too busy, or cannot reach PostgreSQL or Redis.")
}
