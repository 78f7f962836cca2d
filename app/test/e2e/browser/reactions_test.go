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

// The answer's id has characters that are special in a target, a path and a query.
const (
	answer  = "/api/v1/targets/answer/a:b%2Fc&d"
	buttons = `
		<like-button id="up" class="vote" target="answer:a:b/c&amp;d" reaction="up" label="Up"><b slot="icon">▲</b></like-button>
		<like-button id="down" class="vote" target="answer:a:b/c&amp;d" reaction="down" label="Down"></like-button>
		<like-button id="plus" target="answer:a:b/c&amp;d" reaction="+1"></like-button>
		<like-button id="save" target="answer:a:b/c&amp;d" reaction="bookmark"></like-button>
		<like-button id="short" class="board" board="15"></like-button>
		<like-button id="long" class="board" target="board:15"></like-button>
		<like-button class="typo" target="anwser:5"></like-button>
		<like-button class="typo" target="board:15" reaction="constructor"></like-button>
		<like-button id="bare" class="typo"></like-button>`
	// recorder keeps what the page is told. A button's own text goes after 5 s, which a slow test could miss.
	recorder = `window.told = []; window.mistakes = new Set();
		console.error = (...words) => mistakes.add(words.join(" "));
		window.said = (button) => button.shadowRoot.querySelector("[role=status]").textContent;
		addEventListener("likechange", ({ target, detail }) => told.push([target.id, detail.liked, String(detail.count)].join(" ")));
		addEventListener("likeerror", ({ target, detail }) => told.push([target.id, detail.code, said(target)].join(" ")));`
)

// voter is ann's page, on which bob has voted the answer up.
type voter struct {
	page
	api  apptest.Client
	gate *gate
}

func newVoter(t *testing.T) voter {
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--cors-origin=*")
	server.Do(http.MethodPut, "/api/v1/kinds/answer",
		`{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"+1":{},"bookmark":{"private":true}}}`).Expect(http.StatusCreated)
	server.Do(http.MethodPut, answer, nil).Expect(http.StatusCreated)
	server.As("bob").Do(http.MethodPut, answer+"/reactions/up", nil).Expect(http.StatusOK)
	server.Create(apptest.Board("15"))
	g := newGate(t, server.URL)
	script := recorder + fmt.Sprintf(`LikeButton.configure({ token: %q });`, apptest.Token(t, "ann", time.Hour))
	v := voter{open(t, site(t, g.url, buttons, script)), server.Client, g}
	v.shows(".vote", "Up, not pressed, 1", "Down, not pressed, 0")
	return v
}

// clickHeld clicks while no write can end, and gives the votes as they show meanwhile.
func (v voter) clickHeld(selectors ...string) string {
	v.t.Helper()
	v.gate.shut.Lock()
	defer v.gate.shut.Unlock()
	v.click(selectors...)
	return v.eval(spoken(".vote") + `.join("; ")`)
}

// told waits for exactly these events since the last call, and checks which reactions of ann's are stored.
func (v voter) told(events string, stored ...string) {
	v.t.Helper()
	v.await(`told.join("; ")`, events)
	v.eval("told.length = 0")
	assert.ElementsMatch(v.t, stored, apptest.JSON[struct{ Mine []string }](v.api.As("ann").Get(answer)).Mine)
}

func (v voter) moderate(state, shown string) {
	v.t.Helper()
	v.api.Do(http.MethodPut, answer, map[string]string{"state": state}).Expect(http.StatusOK)
	v.await("up.state", shown)
}

func TestTheButtonsOfATargetMoveTogether(t *testing.T) {
	t.Parallel()
	v := newVoter(t)

	t.Log("a vote takes the place of the other at once, and in one write")
	v.click("#up")
	v.told("up true 2", "up")
	assert.Equal(t, "Up, not pressed, 1; Down, pressed, 1", v.clickHeld("#down"))
	v.told("down true 1", "down")
	assert.EqualValues(t, 2, v.gate.writes.Load())

	t.Log("quick clicks end as the last of each group asked")
	assert.Equal(t, "Up, not pressed, 1; Down, not pressed, 0", v.clickHeld("#up", "#plus", "#down", "#down"))
	v.told("plus true 1; down false 0", "+1")
	assert.Equal(t, "Up, pressed, 2; Down, not pressed, 0", v.clickHeld("#down", "#up", "#down", "#up"))
	v.told("up true 2", "+1", "up")

	t.Log("a failure brings the earlier vote back, and spares the click on another reaction")
	v.gate.refused.Store(new("/down"))
	assert.Equal(t, "Up, not pressed, 1; Down, pressed, 1", v.clickHeld("#down", "#plus"))
	v.told("down no_reply Not saved. Try again.; plus false 0", "up")
	assert.Equal(t, "true,2,false,0", v.eval("[up.liked, up.count, down.liked, down.count]"))
	assert.False(t, v.gate.overlapped.Load(), "two writes were in flight at once")

	t.Log("a private reaction has no count, and is still pressed after a reload")
	v.click("#save")
	v.told("save true null", "bookmark", "up")
	v.reload()
	v.shows("#save", "bookmark, pressed")

	t.Log("counts are live")
	v.api.As("bob").Do(http.MethodPut, answer+"/reactions/down", nil).Expect(http.StatusOK)
	v.shows(".vote", "Up, pressed, 1", "Down, not pressed, 1")

	t.Log("a board is one target under both of its names")
	v.click("#short")
	v.told("short true 1", "bookmark", "up")
	v.api.Like(apptest.Board("15"), "bob")
	v.shows(".board", "Like, pressed, 2", "Like, pressed, 2")
	v.click("#long")
	v.shows(".board", "Like, not pressed, 1", "Like, not pressed, 1")

	t.Log("each mistyped button is named in the console")
	v.eval(`bare.setAttribute("target", "15")`)
	v.shows(".typo", "Like, not pressed, disabled", "constructor, not pressed, disabled", "Like, not pressed, disabled")
	assert.Regexp(t, `(?s)valid id: 15\n.*"anwser".*\n.*"constructor"$`, v.eval(`[...mistakes].sort().join("\n")`))

	t.Log("a button can be changed to a reaction that is newer than the page")
	v.api.Do(http.MethodPut, "/api/v1/kinds/answer", `{"reactions":{"meh":{"group":"vote"}}}`).Expect(http.StatusOK)
	v.eval(`plus.setAttribute("reaction", "meh")`)
	v.shows("#plus", "meh, not pressed, 0")
	assert.Equal(t, "Up, not pressed, 0; Down, not pressed, 1", v.clickHeld("#plus"))
}

func TestTheButtonExplainsModeration(t *testing.T) {
	t.Parallel()
	v := newVoter(t)
	v.click("#up")
	v.told("up true 2", "up")

	t.Log("a locked target takes no new reaction, and gives one back")
	v.moderate("locked", "locked")
	v.shows(".vote", "Up, pressed, 2", "Down, not pressed, 0, disabled")
	assert.Equal(t, "Reactions are closed.", v.eval("(down.click(), said(down))"))
	v.click("#up")
	v.told("up false 1")
	v.shows("#up", "Up, not pressed, 1, disabled")

	t.Log("a lock that comes while a click is on its way")
	v.moderate("open", "open")
	func() {
		v.gate.shut.Lock()
		defer v.gate.shut.Unlock()
		v.click("#up")
		v.api.Do(http.MethodPut, answer, `{"state":"locked"}`).Expect(http.StatusOK)
	}()
	v.told("up target_locked Reactions are closed.")
	v.await("up.state", "locked")

	t.Log("a hidden target shows nothing, and comes back whole")
	v.moderate("open", "open")
	v.click("#up")
	v.told("up true 2", "up")
	v.moderate("hidden", "missing")
	v.shows("#up", "Up, not pressed, disabled")
	assert.Equal(t, "This is not available.", v.eval("(plus.click(), said(plus))"))
	v.moderate("open", "open")
	v.shows("#up", "Up, pressed, 2")

	t.Log("a banned member keeps the vote that they had")
	v.api.Do(http.MethodPut, "/api/v1/members/ann/ban", nil).Expect(http.StatusNoContent)
	assert.Eventually(t, func() bool {
		return v.api.As("ann").Do(http.MethodPut, answer+"/reactions/up", nil).Status == http.StatusForbidden
	}, apptest.Patience, 20*time.Millisecond)
	v.click("#down")
	v.told("down member_banned Your account cannot react.", "up")
	v.shows("#up", "Up, pressed, 2")
}
