//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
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

// demo is a `likelock dev`, with its page open.
type demo struct {
	page
	dev       *apptest.Process
	api       apptest.Client
	url, data string
}

func newDemo(t *testing.T) demo {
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
	d.api, d.page = apptest.NewClient(t, d.url).Bearer("dev"), open(t, d.url)
	d.await(heart, "Like: We shipped it, not pressed, 0")
	d.reads("#changes-total", "0 changes")
	return d
}

// texts gives the texts of the elements that match a selector.
func texts(selector string) string {
	return `[...document.querySelectorAll("` + selector + `")].map((element) => element.textContent)`
}

// reads waits until the elements that match a selector have these texts.
func (p page) reads(selector string, want ...string) {
	p.t.Helper()
	p.await(texts(selector)+`.join("|")`, strings.Join(want, "|"))
}

func TestTheDemoPage(t *testing.T) {
	d := newDemo(t)
	const first = "article:first-child "
	d.click("like-button", first+"[reaction=down]", first+"[reaction=up]", first+"[reaction=party]", first+"[reaction=eyes]", first+"[reaction=bookmark]")
	d.shows(first+".actions like-button", "Like: We shipped it, pressed, 1", "Vote up: We shipped it, pressed, 1", "Vote down: We shipped it, not pressed, 0",
		"Celebrate: We shipped it, pressed, 1", "Laugh: We shipped it, not pressed, 0", "Watch: We shipped it, pressed, 1",
		"Bookmark, in private: We shipped it, pressed")

	const html = `<img src=x onerror="document.title=1">`
	for _, keyword := range []string{"Coffee", "coffee", html} {
		d.submit("#search", keyword)
	}
	d.reads("#ranking span", "coffee", "2", html, "1")
	d.submit("#new-post", html)
	d.reads("#posts > :last-child h2", html)

	t.Log("the feed, what is trending, and a post's days")
	d.api.Like(apptest.Board(html), "<img>")
	d.reads("#changes li:first-child > span", "<img> added like to "+html)
	d.api.Unlike(apptest.Board(html), "<img>")
	d.reads("#changes li:first-child > span", "<img> took like back from "+html)
	var writes []map[string]any
	for i, daysAgo := range []int{2, 2, 2, 2, 3, 3, 6, 40} {
		writes = append(writes, map[string]any{"action": "react", "target": "board:2", "member_id": fmt.Sprint("reader ", i), "at": time.Now().UTC().AddDate(0, 0, -daysAgo)})
	}
	d.api.Do(http.MethodPost, "/api/v1/batch", map[string]any{"writes": writes}).Expect(http.StatusOK)
	d.api.Like(apptest.Board("3"), "bob")
	d.api.Like(apptest.Board("3"), "cy")
	d.reads("#trending span", "Show us your desk", "2", "We shipped it", "1")
	d.reads(".total", "1 like", "1 view")
	d.eval(`charted.value = "2", charted.dispatchEvent(new Event("change"))`)
	d.reads(".total", "7 likes", "1 view")
	const bars = `[...document.querySelectorAll("#likes-by-day li")]`
	assert.Equal(t, "14", d.eval(bars+".length"))
	assert.Equal(t, "25,50,100", d.eval(bars+`.map((bar) => Math.round(100 * bar.offsetHeight / bar.parentNode.offsetHeight)).filter((share) => share > 10)`))
	assert.Contains(t, d.eval(bars+".map((bar) => bar.ariaLabel)"), writes[0]["at"].(time.Time).Format("Jan 2")+": 4 likes")
	assert.Equal(t, "0 likelock demo", d.eval(`document.images.length + " " + document.title`))

	t.Log("a burst")
	d.click("#hammer")
	d.await(heart, "Like: We shipped it, pressed, 20,001")
	d.reads("#hammered div:nth-child(-n+2) b, #hot .problem", "20,000", "0", "")
	d.reads("#trending span", "We shipped it", "20,001", "Show us your desk", "2")
	d.await(`parseInt(`+texts("#changes-total")+`[0].replace(",", "")) > 20000`, "true")

	d.fits("desktop", 1280)
	d.fits("tablet", 768)
	d.fits("phone", 360)
	d.await(`[...document.querySelectorAll("like-button, input, select, nav a, form:not([hidden]) button")].every((e) => e.offsetHeight >= 40)`, "true")
	d.fits("small-phone", 320)
}

func TestTheDemoPageKeepsItsMemberAndItsPosts(t *testing.T) {
	d := newDemo(t)
	d.click("like-button")
	d.reads("#changes b", "ann")

	t.Log("a name counts once it is confirmed, and then outlasts a reload")
	d.do(chromedp.SendKeys(chromedp.CSS("#sign-in input"), "bo"))
	d.reads("#member", "ann")
	d.submit("#sign-in", "bob")
	d.await(heart, "Like: We shipped it, not pressed, 1")
	d.reload()
	d.reads("#member", "bob")
	d.await(heart, "Like: We shipped it, not pressed, 1")

	t.Log("a second window has the member's hearts, wherever they clicked")
	second, closeSecond := d.window(d.url)
	second.reads("#member, #changes-total", "bob", "0 changes")
	d.click("like-button")
	second.await(heart, "Like: We shipped it, pressed, 2")
	d.api.Unlike(apptest.Board("1"), "bob")
	second.await(heart, "Like: We shipped it, not pressed, 1")
	closeSecond()

	t.Log("each of many posts shows once, after the samples")
	titles := []string{"We shipped it", "The best coffee within a walk of the station", "Show us your desk"}
	for i := range 55 {
		titles = append(titles, d.api.Create(apptest.Board(fmt.Sprintf("%03d", i))).ID)
	}
	d.reload()
	d.reads("#posts h2", titles[:53]...)
	for _, title := range []string{"007", "053"} {
		d.submit("#new-post", title)
		d.await(`document.querySelector("#new-post input").value`, "")
	}
	d.click("#more button")
	d.await(`more.hidden`, "true")
	assert.ElementsMatch(t, titles, strings.Split(d.eval(texts("#posts h2")), ","))
}

func TestTheDemoPageExplainsAnOutage(t *testing.T) {
	d := newDemo(t)

	t.Log("likelock is stopped during a burst, which a row lock keeps from ending first")
	db := sqlx.MustOpen("postgres", d.dev.Await(`PostgreSQL +(postgres\S+)\s`)[1])
	defer db.Close()
	holder := db.MustBegin()
	holder.MustExec(`SELECT FROM likelock.boards WHERE id = '1' FOR UPDATE`)
	d.click("#hammer")
	require.Eventually(t, func() bool {
		var waits bool
		return db.Get(&waits, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND locktype = 'transactionid')`) == nil && waits
	}, apptest.Patience, 10*time.Millisecond)
	d.dev.Signal(syscall.SIGTERM)
	require.NoError(t, holder.Rollback())
	d.await(`/^The run was cut short, .* not sent: [1-9]/.test(`+texts("#hot .problem")+`)`, "true")
	d.dev.Wait()

	const silent = "likelock is not answering. Is likelock dev still running?"
	const trying = " What you see may be out of date, and this page keeps trying."
	d.reads("#outage", silent+trying)
	d.submit("#search", "tea")
	d.reads("#search .problem", silent)
	d.click("#hammer")
	d.reads("#hot .problem, #hammered b", "The run was cut short. "+silent)
	d.fits("outage", 360)

	t.Log("the page recovers by itself")
	dev := apptest.Build(t).Start(t, "dev", "--listen="+strings.TrimPrefix(d.url, "http://"), d.data)
	defer dev.Stop()
	redis := apptest.Stores{RedisURL: dev.Await(`Redis +(redis\S+)\s`)[1]}.Redis(t)
	d.reads("#outage", "")
	d.click("article:last-child like-button")
	d.reads("#changes li:first-child > span", "ann added like to Show us your desk")

	t.Log("a store is down")
	_ = redis.Shutdown(t.Context()).Err() // It ends without a reply.
	d.submit("#search", "tea")
	d.reads("#search .problem", "likelock is too busy, or cannot reach PostgreSQL or Redis.")
}
