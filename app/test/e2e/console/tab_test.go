//go:build slow

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const poll = 25 * time.Millisecond

// prelude finds things as a person does: by their label, in the dialog if one is open, and once the view has loaded.
const prelude = `
	const words = (element) => element.innerText.replace(/\s+/g, " ").trim();
	const labelOf = (element) => element.ariaLabel ?? words(element.closest("label")?.querySelector("span") ?? element.closest("label") ?? element);
	const control = (label) => {
		if (document.querySelector("main").ariaBusy !== "false") throw new Error("the view is loading");
		if (document.querySelector("dialog:not([open])")) throw new Error("the page has not yet heard that its dialog closed");
		const all = (document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button, input, select, summary");
		const found = [...all].find((element) => element.checkVisibility() && !element.disabled && labelOf(element) === label);
		if (!found) throw new Error("nothing is labelled " + label + " in: " + words(document.body));
		found.focus();
		return found;
	};`

// tab is a window of the browser, with a sessionStorage of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open shows a page. An uncaught exception there fails the test, and so does anything that the page's policy refuses.
func open(t *testing.T, url string) tab {
	t.Helper()
	ctx, cancel := context.WithTimeout(browser, 5*apptest.Patience)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watcher sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		cancel()
		watcher.Wait()
	})
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1200, 800))
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			assert.False(t, message.IsException() || message.Source == "security", "the page reported: %s", message.Text)
		}
	})
	p.do(chromedp.Navigate(url))
	return p
}

// signIn opens a view of a server's console, such as "member?id=ann", and gives the key.
func signIn(t *testing.T, serverURL, view string) tab {
	t.Helper()
	p := open(t, serverURL+"/admin/#/"+view)
	p.fill("API key", apptest.APIKey)
	p.click("Sign in")
	p.shows("header", "Sign out")
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

// script fills the %s of format with JavaScript's strings.
func script(format string, values ...string) string {
	quoted := make([]any, len(values))
	for i, value := range values {
		quoted[i], _ = json.Marshal(value) // Every string can be encoded.
	}
	return fmt.Sprintf(format, quoted...)
}

func (p tab) try(expression string) (string, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[string]("{"+prelude+"String("+expression+")}"))
}

// until waits until an expression has a value that passes check.
func (p tab) until(expression string, check func(t *assert.CollectT, value string)) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		value, err := p.try(expression)
		require.NoError(t, err)
		check(t, value)
	}, apptest.Patience, poll, expression)
}

// eval tries an expression until it throws nothing, and gives its value.
func (p tab) eval(expression string) (value string) {
	p.t.Helper()
	p.until(expression, func(_ *assert.CollectT, got string) { value = got })
	return value
}

func (p tab) await(expression, want string) {
	p.t.Helper()
	p.until(expression, func(t *assert.CollectT, got string) { assert.Equal(t, want, got) })
}

// shows waits until the element that matches a selector has each of texts in it.
func (p tab) shows(selector string, texts ...string) {
	p.t.Helper()
	p.until(script(`words(document.querySelector(%s))`, selector), func(t *assert.CollectT, got string) {
		for _, text := range texts {
			assert.Contains(t, got, text)
		}
	})
}

// card is the selector of the part of a view that has this title.
func card(title string) string { return `section[aria-label="` + title + `"]` }

// column is the expression for a column of a card's table. The first is 1.
func column(title string, n int) string {
	return script(`[...document.querySelectorAll(%s)].map((cell) => words(cell.querySelector("a") ?? cell)).join("|")`,
		fmt.Sprintf("%s td:nth-child(%d)", card(title), n))
}

// lists waits until a column is as wanted.
func (p tab) lists(title string, n int, want ...string) {
	p.t.Helper()
	p.await(column(title, n), strings.Join(want, "|"))
}

// awaitAfterReloads is await for rankings and days, which the server works out in its own time.
func (p tab) awaitAfterReloads(expression, want string) {
	p.t.Helper()
	loaded := `document.querySelector("main").ariaBusy === "false"`
	p.until(loaded, func(t *assert.CollectT, isLoaded string) {
		require.Equal(t, "true", isLoaded)
		got, err := p.try(expression)
		require.NoError(t, err)
		if !assert.Equal(t, want, got) {
			assert.NoError(t, chromedp.Do(p.ctx, chromedp.Reload()))
		}
	})
}

func (p tab) listsAfterReloads(title string, n int, want ...string) {
	p.t.Helper()
	p.awaitAfterReloads(column(title, n), strings.Join(want, "|"))
}

func (p tab) click(labels ...string) {
	p.t.Helper()
	for _, label := range labels {
		p.eval(script(`control(%s).click()`, label))
	}
}

// follow clicks a link, and waits for the view that has this heading.
func (p tab) follow(label, heading string) {
	p.t.Helper()
	p.click(label)
	p.shows("h1", heading)
}

// fill sets a field or a menu.
func (p tab) fill(label, value string) {
	p.t.Helper()
	p.eval(script(`Object.assign(control(%s), {value: %s}).dispatchEvent(new Event("change"))`, label, value))
}

func (p tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p tab) back() {
	p.t.Helper()
	p.eval(`history.back()`)
}
