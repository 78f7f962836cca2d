//go:build slow

// Package browser_test tests <like-button>, <reaction-bar> and the demo page in Chromium.
// With -screenshots DIR it also saves how the page looks.
package browser_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the demo page")

func TestMain(m *testing.M) {
	status := apptest.RunMigrated(m)
	stopChromium()
	os.Exit(status)
}

// stopChromium ends the browser, if a test has started it.
var stopChromium context.CancelFunc = func() {}

// chromium starts the one browser that all the tests share, since a start costs more than most of them do.
var chromium = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(apptest.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise.
	}
	var ctx context.Context
	ctx, stopChromium = chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx) // It ends with its allocator.
	return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
})

// clock stops the script's time limits, so that none runs out on a busy machine. elapse(ms) moves them on.
const clock = `<script>{
	let now = 0;
	const limits = [];
	AbortSignal.timeout = (ms) => {
		const controller = new AbortController();
		limits.push({ at: now + ms, controller });
		return controller.signal;
	};
	window.elapse = (ms) => {
		now += ms;
		for (const { at, controller } of limits) if (at <= now) controller.abort(new DOMException("late", "TimeoutError"));
	};
}</script>`

// page is the one tab of its window, so it is never in the background.
type page struct {
	t   *testing.T
	ctx context.Context
}

// open gives a window whose storage, locks and connections are its own, as if it were another browser.
func open(t *testing.T, url string) page {
	t.Helper()
	browser, err := chromium()
	require.NoError(t, err, "this test needs Chromium or Chrome; make test-all installs it")
	ctx, closeWindow := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	t.Cleanup(closeWindow)
	ctx, cancel := context.WithTimeout(ctx, 5*apptest.Patience)
	t.Cleanup(cancel)
	p := page{t, ctx}
	p.visit(url)
	return p
}

// window opens another window of the same browser, and gives the function that closes it.
func (p page) window(url string) (page, func()) {
	p.t.Helper()
	ctx, closeWindow := chromedp.NewContext(p.ctx)
	p.t.Cleanup(closeWindow)
	other := page{p.t, ctx}
	other.do(chromedp.Navigate(url))
	return other, closeWindow
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func (p page) try(expression string) (string, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// eval gives an expression's value as text.
func (p page) eval(expression string) string {
	p.t.Helper()
	text, err := p.try(expression)
	require.NoError(p.t, err)
	return text
}

func (p page) await(expression, want string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		text, err := p.try(expression)
		assert.NoError(t, err)
		assert.Equal(t, want, text, expression)
	}, apptest.Patience, 20*time.Millisecond)
}

// submit types into a form's field, and presses Enter.
func (p page) submit(form, text string) {
	p.t.Helper()
	p.eval(`document.querySelector("` + form + ` input").value = ""`)
	p.do(chromedp.SendKeys(chromedp.CSS(form+" input"), text+"\r"))
}

// fits checks that nothing sticks out sideways at this width.
func (p page) fits(name string, width int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, 800))
	p.await(`document.documentElement.scrollWidth <= innerWidth`, "true")
	p.photograph(name)
}

func (p page) photograph(name string) {
	p.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

// spoken gives the buttons that match a selector, as a screen reader finds them.
func spoken(selector string) string {
	return `[...document.querySelectorAll("` + selector + `")].map(({ shadowRoot: root }) => {
		const b = root.querySelector("button");
		return [b.ariaLabel, b.ariaPressed === "true" ? "pressed" : "not pressed", root.getElementById(b.getAttribute("aria-describedby")).textContent,
			b.ariaDisabled === "true" ? "disabled" : "", root.querySelector("[role=status]").textContent].filter(Boolean).join(", ");
	})`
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

// heard waits for exactly these events since the last call. The page's script notes them in `heard`.
func (p page) heard(events ...string) {
	p.t.Helper()
	p.await(`heard.join("; ")`, strings.Join(events, "; "))
	p.eval("heard.length = 0")
}

// heart is the first button of a page.
var heart = spoken("like-button") + "[0]"

// shows waits until the buttons that match a selector are as wanted.
func (p page) shows(selector string, want ...string) {
	p.t.Helper()
	p.await(spoken(selector)+`.join("; ")`, strings.Join(want, "; "))
}

func (p page) click(selectors ...string) {
	p.t.Helper()
	for _, selector := range selectors {
		p.do(chromedp.Click(chromedp.CSS(selector)))
	}
}

func (p page) visit(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate(url))
}

func (p page) reload() {
	p.t.Helper()
	p.visit(p.eval("location.href"))
}
