//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// observer notes each event in `heard`, with the text that shows at an error, and lends the tests some names.
const observer = `window.heard = [];
	window.LikeButton = LikeButton;
	window.parts = (host, selector) => [...host.shadowRoot.querySelectorAll(selector)];
	addEventListener("likechange", ({ detail }) => heard.push([detail.reaction, detail.liked, detail.count].join(" ")));
	addEventListener("likeerror", ({ target, detail }) => heard.push(detail.code + ": " + parts(target, "[role=status]")[0].textContent));
	addEventListener("likesignin", () => heard.push("sign in"));`

const (
	// chips gives the buttons of the element `bar` as a screen reader finds them. A star marks one that is pressed.
	chips = `parts(bar, "[aria-pressed]").map((b) => b.ariaLabel +
		bar.shadowRoot.getElementById(b.getAttribute("aria-describedby")).textContent + (b.ariaPressed === "true" ? "*" : "")).join(" ")`
	// focused names what has the focus in it.
	focused = `((b) => b ? [b.role, b.ariaLabel ?? b.textContent, b.ariaChecked ?? b.ariaExpanded].filter(Boolean).join(" ") : "outside")(
		bar.shadowRoot.activeElement)`
)

// chat is a server whose messages take any emoji, and a page of ann's on it.
type chat struct {
	page
	api  apptest.Client
	gate *gate
}

func (c chat) open(t *testing.T, message, markup string) chat {
	c.api = c.api.For(t)
	c.api.Do(http.MethodPut, "/api/v1/targets/message/"+message, nil).Expect(http.StatusCreated)
	c.gate = newGate(t, c.api.URL)
	script := observer + fmt.Sprintf(`LikeButton.configure({ token: %q });`, apptest.Token(t, "ann", time.Hour))
	c.page = open(t, site(t, c.gate.url, markup, script))
	c.await(`[...document.querySelectorAll("[target]")].some(({ state }) => state === "loading")`, "false")
	return c
}

// bobReacts gives or takes back the reactions of another member than the page's.
func (c chat) bobReacts(method, message string, emoji ...string) {
	c.t.Helper()
	for _, name := range emoji {
		c.api.As("bob").Do(method, "/api/v1/targets/message/"+message+"/reactions/"+url.PathEscape(name), nil).Expect(http.StatusOK)
	}
}

func (c chat) press(keys, thenFocused string) {
	c.t.Helper()
	c.do(chromedp.KeyEvent(keys))
	c.await(focused, thenFocused)
}

// allEmoji gives the server's list, in its spelling.
func allEmoji(t *testing.T) []string {
	text, err := os.ReadFile("../../../../service/model/emoji.txt")
	require.NoError(t, err)
	_, list, _ := strings.Cut(string(text), "\n")
	return strings.Fields(list)
}

func TestEmojiAndScores(t *testing.T) {
	t.Parallel()
	c := chat{api: apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--cors-origin=*").Client}
	c.api.Do(http.MethodPut, "/api/v1/kinds/message", `{"emoji":true,"reactions":{"old":{"retired":true},
		"up":{"group":"vote","weight":3,"self":false},"down":{"group":"vote"}}}`).Expect(http.StatusCreated)

	t.Run("a bar and a button follow an emoji in any spelling", func(t *testing.T) {
		c.open(t, "live", `<reaction-bar id="bar" target="message:live"></reaction-bar>
			<like-button id="love" target="message:live" reaction="&#x2764;"></like-button>
			<like-button id="hash" target="message:live" reaction="#&#x20E3;"></like-button>`).followEmoji()
	})
	t.Run("a bar works by keyboard", func(t *testing.T) {
		c.open(t, "keys", `<reaction-bar id="bar" target="message:keys" offer="👍 ❤ 🎉 <b>"></reaction-bar><input id="after">`).useKeyboard()
	})
	t.Run("a full bar fits a phone and refuses one more", func(t *testing.T) {
		c.open(t, "full", `<reaction-bar id="bar" target="message:full" offer="🎉 🍕 🍔 🍟 🌭 🍿 🥓 🥚 🧇 🥞 🍞 🥐"></reaction-bar>`).fillBar()
	})
	t.Run("a hundred bars share a lookup and a stream", func(t *testing.T) {
		var bars strings.Builder
		for i := range 99 {
			fmt.Fprintf(&bars, `<reaction-bar target="message:%d"></reaction-bar>`, i)
		}
		w := c.open(t, "last", bars.String()+`<reaction-bar id="bar" target="message:last"></reaction-bar>`)
		// This gives each of the first two calls, with how many targets it names. Later ones are polls.
		w.await(`performance.getEntriesByType("resource").map(({ name }) => new URL(name)).filter((url) => url.pathname.startsWith("/api"))
			.slice(0, 2).map((url) => url.pathname + " " + url.searchParams.size)`, "/api/v1/kinds 0,/api/v1/counts 100")
		w.bobReacts(http.MethodPut, "last", "👀")
		w.await(chips, "👀1")
		require.Eventually(t, func() bool { return w.gate.streams.Load() == 1 }, apptest.Patience, 10*time.Millisecond)
		assert.EqualValues(t, 1, w.gate.streamsOpened.Load())
	})
	t.Run("a button shows the score", func(t *testing.T) {
		c.api.For(t).Create(apptest.Board("1"))
		c.open(t, "vote", `<like-button id="up" class="vote" target="message:vote" reaction="up" show="score"></like-button>
			<like-button id="down" class="vote" target="message:vote" reaction="down"></like-button>
			<like-button id="old" target="message:vote" reaction="old"></like-button>
			<like-button id="like" board="1" show="score"></like-button>`).vote()
	})
}

func (c chat) followEmoji() {
	c.shows("#love", "❤️, not pressed, 0")
	c.bobReacts(http.MethodPut, "live", "❤️")
	c.await(chips, "❤️1")
	c.click("#love", "#hash")
	c.heard("❤️ true 2", "#️⃣ true 1")
	c.await(chips, "❤️2* #️⃣1*")
	c.click("#hash")
	c.heard("#️⃣ false 0")
	c.bobReacts(http.MethodPut, "live", ":party_parrot:")
	c.await(chips, "❤️2* :party_parrot:1")
	c.bobReacts(http.MethodDelete, "live", ":party_parrot:")
	c.await(chips, "❤️2*")

	c.t.Log("the script spells every emoji as the server does")
	emoji := allEmoji(c.t)
	require.Greater(c.t, len(emoji), 3000)
	c.eval(fmt.Sprintf(`import("%s/like-button.js").then((script) => (window.misspelt = "%s".split(" ")
		.filter((emoji) => !script.isEmoji(emoji) || script.spell(emoji.replaceAll("\uFE0F", "")) !== emoji)))`, c.gate.url, strings.Join(emoji, " ")))
	c.await("window.misspelt", "")

	c.t.Log("a locked message offers nothing new, and a hidden one shows nothing")
	c.api.Do(http.MethodPut, "/api/v1/targets/message/live", `{"state":"locked"}`).Expect(http.StatusOK)
	c.await(`parts(bar, "button").map((b) => b.checkVisibility())`, "true,false")
	c.api.Do(http.MethodPut, "/api/v1/targets/message/live", `{"state":"hidden"}`).Expect(http.StatusOK)
	c.await(`bar.state + `+chips, "missing")
}

func (c chat) useKeyboard() {
	const closed = "Add a reaction false"
	c.bobReacts(http.MethodPut, "keys", "👍")
	c.await(chips, "👍1")
	assert.Equal(c.t, "Reactions", c.eval(`parts(bar, "[role=group]")[0].ariaLabel`))
	c.do(chromedp.Focus(chromedp.CSS("input")))
	c.press("\t", "👍")
	c.press(" ", "👍")
	c.heard("👍 true 2")
	c.press("\t", closed)
	c.press("\r", "menuitemcheckbox 👍 true")
	c.press(kb.ArrowLeft, "menuitemcheckbox 🎉 false")
	c.press(kb.Escape, closed)
	c.press(kb.ArrowDown+kb.ArrowRight, "menuitemcheckbox ❤️ false")
	c.press("\r", closed)
	c.heard("❤️ true 1")
	c.await(chips, "👍2* ❤️1*")

	c.t.Log("the focus stays in the bar when its button goes, and Tab leaves an open menu")
	c.eval(`parts(bar, "[aria-pressed]")[1].focus()`)
	c.press("\r", closed)
	c.heard("❤️ false 0")
	c.press(kb.ArrowUp, "menuitemcheckbox 🎉 false")
	c.press("\t", "outside")
	assert.Equal(c.t, "after,0", c.eval(`[document.activeElement.id, parts(bar, ":popover-open").length]`))
}

// tap clicks the middle of a part of the bar.
func (c chat) tap(selector string) {
	c.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(c.eval(`((box) => (box.x + box.width / 2) + " " + (box.y + box.height / 2))(
		parts(bar, "`+selector+`")[0].getBoundingClientRect())`), &x, &y)
	require.NoError(c.t, err)
	c.do(chromedp.MouseClickXY(x, y))
}

func (c chat) fillBar() {
	c.bobReacts(http.MethodPut, "full", allEmoji(c.t)[:50]...)
	const buttons, menus = `parts(bar, "[aria-pressed]").length`, `parts(bar, "[role=menu]:popover-open")`
	c.await(buttons, "50")
	c.fits("bar-phone", 320)
	for _, opened := range []string{"1", "0", "1"} {
		c.tap("[part=add]")
		c.await(menus+".length", opened)
	}
	assert.Equal(c.t, "true", c.eval(`((box) => box.left >= 0 && box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight)(`+
		menus+`[0].getBoundingClientRect())`))
	c.gate.holding(func() {
		c.tap("[part=option]")
		c.await(buttons, "51")
	})
	c.heard("too_many_emoji: There is no room for another emoji.")
	c.await(buttons, "50")
}

func (c chat) vote() {
	c.bobReacts(http.MethodPut, "vote", "down")
	c.shows(".vote", "up, not pressed, -1", "down, not pressed, 1")
	c.gate.holding(func() {
		c.click("#up")
		c.shows(".vote", "up, pressed, 2", "down, not pressed, 1")
		c.click("#down")
		c.shows(".vote", "up, not pressed, -2", "down, pressed, 2")
	})
	c.heard("down true 2")
	assert.Equal(c.t, "-2", c.eval("up.count"))

	c.t.Log("a refusal takes the score back")
	c.api.Do(http.MethodPut, "/api/v1/targets/message/vote", `{"owner":"ann"}`).Expect(http.StatusOK)
	c.click("#up")
	c.heard("own_target: You cannot do that to your own post.")
	c.click("#old")
	c.heard("reaction_retired: This reaction is no longer offered.")
	assert.Equal(c.t, "-2,true,0", c.eval("[up.count, down.liked, old.count]"))

	c.t.Log("a board's like moves its score, though that reply has none")
	c.eval(`addEventListener("likechange", () => (window.score = like.count))`)
	c.click("#like")
	c.await("window.score", "1")
}
