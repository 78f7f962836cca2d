//go:build slow

package console_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// TestAModerator has one server for all its cases, each of which uses ids of its own.
func TestAModerator(t *testing.T) {
	server := apptest.Serve(t, apptest.NewStores(t))
	for _, c := range []struct {
		name string
		run  func(*testing.T, apptest.Client)
	}{
		{"is told of each empty list", emptyLists}, // It needs the server as yet unused.
		{"reads, locks, hides and merges a target", moderateTarget},
		{"reads, bans, voids, merges and erases a member", moderateMember},
		{"blocks and unblocks keywords and words", moderateSearches},
		{"changes the settings of a kind", changeKind},
		{"pages and sorts a list, and goes back and reloads", navigate},
		{"sees any id as text, and acts on it", hostileIDs},
		{"needs no mouse", keyboardAlone},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, server.For(t)) })
	}
}

func emptyLists(t *testing.T, c apptest.Client) {
	p := signIn(t, c.URL, "")
	p.shows("main", "Nothing is trending", "No member’s targets")
	for _, view := range [][]string{
		{"front", "There are no such targets."},
		{"voids", "There are no voids."},
		{"bans", "Nobody is banned."},
		{"searches", "Nobody has searched", "No keyword is blocked.", "No word is blocked."},
		{"member?id=nobody", "Nobody has reacted", "They have no reactions.", "not reacted to any author"},
		{"find?id=nobody", "Nothing is stored.", "No target has this id."},
		{"target?kind=board&id=none", "There is no such target"},
		{"front?kind=none", "There is no kind “none”."},
		{"kind?kind=none", "There is no such kind"},
		{"constructor", "There is no such view"},
	} {
		p.eval(script(`location.hash = %s`, "#/"+view[0]))
		p.shows("main", view[1:]...)
	}
}

func moderateTarget(t *testing.T, c apptest.Client) {
	c.Do("PUT", "/api/v1/kinds/story", postKind).Expect(201)
	put(c, "story:1", map[string]any{"owner": "tess", "tags": []string{"go"}})
	put(c, "story:2", map[string]any{})
	put(c, "comment:reply", map[string]any{"parent": "story:1"})
	at := time.Now().UTC().Add(-72 * time.Hour)
	earlier := map[string]any{"action": "react", "target": "story:1", "reaction": "up", "member_id": "t0", "at": at}
	c.Do("POST", "/api/v1/batch", map[string]any{"writes": []any{earlier}}).Expect(200)
	react(c, "story:1", "up", "t1")
	react(c, "story:1", "save", "t2")
	react(c, "story:2", "down", "t3")
	c.Do("POST", targetPath("story:1")+"/views", nil).Expect(200)

	p := signIn(t, c.URL, "target?kind=story&id=1")
	p.shows(".summary", "Score 2 Reactions 3 Views 1", "up 2", "save 1")
	p.lists("Who reacted", 1, "t1", "t0")
	p.awaitAfterReloads(`[...document.querySelectorAll("figcaption")].map((caption) => caption.textContent.split(",")[0])`, "3 reactions,1 view")
	day := at.Format(time.DateOnly)
	p.await(script(`document.querySelector(%s).offsetHeight > 10`, `[title="`+day+`: 1 reaction"] > *`), "true")
	p.click("Show as a table")
	p.shows("details", day+" up 1")
	p.fill("Last", "7")
	p.await(`document.querySelectorAll(".reactions .bars > *").length`, "7")

	for _, step := range [][3]string{{"Lock", "Unlock", "locked"}, {"Unlock", "Lock", "open"}, {"Hide", "Unhide", "hidden"}} {
		p.click(step[0])
		p.eval(script(`control(%s)`, step[1]))
		assert.Equal(t, step[2], read(c, targetPath("story:1"), "state"))
	}
	p.eval(`location.hash = "#/target?kind=comment&id=reply"`)
	p.shows("main", "It is hidden because a target above it is.")
	p.follow("story:1", "story:1")
	p.click("Unhide", "Merge…")
	p.fill("Id of the story to keep", "comment:reply")
	p.click("Next", "Rename")
	p.shows("dialog", "targets of different kinds cannot be merged")
	p.click("Close", "Merge…")
	p.fill("Id of the story to keep", "2")
	p.click("Next")
	p.shows("dialog", "3 reactions and 1 view", "story:2, which has 1 reaction and 0 views", "This cannot be undone.")
	p.click("Merge")
	p.shows("h1", "story:2")
	p.shows(".summary", "Score 1 Reactions 4 Views 1")
	p.shows("#notice", "Merged story:1 into story:2.")
	c.Get(targetPath("story:1")).Problem(404, "target_not_found")
}

func moderateMember(t *testing.T, c apptest.Client) {
	for id, owner := range map[string]string{"m1": "olga", "m2": "olga", "m3": "pete", "m4": "mia"} {
		put(c, "board:"+id, map[string]any{"owner": owner})
	}
	for _, id := range []string{"m1", "m2", "m3"} {
		react(c, "board:"+id, "like", "mia")
	}
	react(c, "board:m4", "like", "olga")

	p := signIn(t, c.URL, "member?id=mia")
	p.shows(".summary", "Reactions given 3 Targets 1 Score received 1")
	p.lists("Whom they favour", 1, "olga", "pete")
	p.lists("What they gave", 1, "board:m3", "board:m2", "board:m1")
	p.shows(card("Who reacts to them"), "olga", "None of these is one-sided.")

	p.click("Ban")
	p.shows("h1", "banned")
	assert.Equal(t, "true", read(c, "/api/v1/members/mia", "banned"))
	p.follow("Bans", "Bans")
	p.click("Lift the ban of mia")
	p.shows("main", "Nobody is banned.")
	p.back()
	p.shows("h1", "mia")

	p.click("Void…")
	p.shows("dialog", "up to 3 reactions")
	p.fill("Only on this author’s targets (optional)", "olga")
	p.fill("Only those made since (optional)", "2020-01-02T03:04")
	p.fill("Reason (optional)", "a friend")
	p.click("Void")
	p.shows(card("Their voids"), "To olga, since Jan 2, 2020, 3:04", "a friend")
	p.lists("What they gave", 1, "board:m3")

	p.click("Merge…")
	p.fill("Id of the member to keep", "mia")
	p.click("Next")
	p.shows("dialog", "cannot be merged into themselves")
	p.click("Close", "Merge…")
	p.fill("Id of the member to keep", "maria")
	p.click("Next")
	p.shows("dialog", "Their 1 reaction, 1 target and 1 void go to maria", "This cannot be undone.")
	p.follow("Merge", "maria")
	p.click("Undo the void of maria")
	p.shows(".summary", "Reactions given 3 Targets 1")

	p.click("Erase…", "Cancel", "Erase…")
	p.shows("dialog", "3 reactions and 0 voids", "1 target without an owner", "This cannot be undone.")
	assert.Equal(t, "3", read(c, "/api/v1/members/maria", "reactions"))
	p.click("Erase")
	p.shows(".summary", "Reactions given 0 Targets 0")
	assert.Zero(t, c.Read(apptest.Board("m1")).LikeCount)
}

func moderateSearches(t *testing.T, c apptest.Client) {
	const markup = `<i>a+b&c=d#%`
	for _, keyword := range []string{markup, markup, markup, "cheap pills", "cheap pills", "tea"} {
		c.Do("POST", "/api/v1/searches", map[string]string{"keyword": keyword}).Expect(200)
	}
	p := signIn(t, c.URL, "searches")
	p.listsAfterReloads("Popular searches", 2, markup, "cheap pills", "tea")
	p.click("Block " + markup)
	p.lists("Blocked keywords", 1, markup)
	p.fill("A word to block", "Pills")
	p.click("Block the word")
	p.lists("Blocked words", 1, "pills")
	p.lists("Popular searches", 2, "tea")
	p.fill("A keyword to block", "tea")
	p.click("Block the keyword", "Unblock the keyword tea", "Unblock the word pills", "Unblock the keyword "+markup)
	p.shows("main", "No keyword is blocked.", "No word is blocked.")
	p.lists("Popular searches", 2, markup, "cheap pills", "tea")
}

func changeKind(t *testing.T, c apptest.Client) {
	c.Do("PUT", "/api/v1/kinds/poll", postKind).Expect(201)
	p := signIn(t, c.URL, "kinds")
	p.shows("main", "board", "comment", "down -1", "up +1")
	p.follow("poll", "poll")
	c.Do("PUT", "/api/v1/kinds/poll", `{"reactions":{"down":{"group":"vote","weight":-7}}}`).Expect(200) // The form must not undo this.
	p.fill("Weight of up", "5")
	p.fill("Hot hours", "48.5")
	p.click("The owner may use up", "Guests may use thanks", "Retire save", "Members may react with any emoji", "Save")
	p.shows("#notice", "Saved the settings of poll.")
	p.await(`control("Weight of down").value`, "-7")
	assert.JSONEq(t, `{"kind":"poll","emoji":true,"hot_hours":48.5,"reactions":{
		"up":{"group":"vote","weight":5,"self":false,"guests":false,"retired":false},
		"down":{"group":"vote","weight":-7,"self":true,"guests":false,"retired":false},
		"thanks":{"weight":0,"self":true,"guests":true,"retired":false},
		"save":{"private":true,"weight":0,"self":true,"guests":false,"retired":true}}}`,
		string(c.Do("PUT", "/api/v1/kinds/poll", `{}`).Expect(200).Body))
}

func navigate(t *testing.T, c apptest.Client) {
	c.Do("PUT", "/api/v1/kinds/page", nil).Expect(201)
	var all []string
	for i := range 30 {
		all = append(all, fmt.Sprintf("page:%02d", i))
		put(c, all[i], map[string]any{})
	}
	react(c, "page:17", "like", "n1")
	put(c, "page:secret", map[string]any{"state": "hidden"})

	p := signIn(t, c.URL, "front?kind=page&sort=id")
	p.lists("page, by id", 2, all[:25]...)
	p.click("Show more")
	p.lists("page, by id", 2, all...)
	p.fill("Sort", "score")
	p.shows("tbody tr", "page:17")
	p.fill("Show", "hidden")
	p.lists("page, by score", 2, "page:secret")
	p.do(chromedp.Reload())
	p.lists("page, by score", 2, "page:secret")
	p.follow("page:secret", "page:secret")
	p.back()
	p.lists("page, by score", 2, "page:secret")
	p.back()
	p.shows("tbody tr", "page:17")
	p.back()
	p.lists("page, by id", 2, all[:25]...)
}

func hostileIDs(t *testing.T, c apptest.Client) {
	c.Do("PUT", "/api/v1/kinds/odd", nil).Expect(201)
	p := signIn(t, c.URL, "")
	for _, id := range []string{`<b>a/b?#%`, `../..`, `%2e%2e`, `a+b &id=c:d\`, `"><img src=x onerror=alert(1)>한글`} {
		put(c, "odd:"+id, map[string]any{"owner": id, "tags": []string{id + "!"}})
		react(c, "odd:"+id, "like", id)
		p.fill("Find a member or a target by id", id)
		p.click("Find")
		p.lists("Targets", 1, "odd:"+id)
		p.follow("odd:"+id, "odd:"+id)
		p.click("Lock")
		p.shows("h1", "locked")
		p.follow(id+"!", "Front page")
		p.lists("odd, by hot", 2, "odd:"+id)
		p.follow(id, id)
		p.do(chromedp.Reload())
		p.await(`words(document.querySelector("h1"))`, id)
		p.click("Void…")
		p.fill("Reason (optional)", id)
		p.click("Void")
		p.shows(card("Their voids"), "To anyone "+id)
		p.click("Ban")
		p.shows("#notice", "Banned "+id)
		p.shows("h1", "banned")
		p.await(`document.querySelectorAll("b, main img, #notice img").length`, "0")
		assert.Equal(t, "true", read(c, "/api/v1/members/"+url.PathEscape(id), "banned"))
		assert.Equal(t, "0", read(c, targetPath("odd:"+id), "score"))
	}
	p.eval(`location.hash = "#/member?id=.."`)
	p.shows("main", "An id cannot be “..”.")
	p.eval(`location.hash = "#/member?id=100%"`)
	p.shows("h1", "100%")
}

func keyboardAlone(t *testing.T, c apptest.Client) {
	put(c, "board:k", map[string]any{"owner": "kay"})
	react(c, "board:k", "like", "keys")
	p := open(t, c.URL+"/admin/#/find?id=keys")
	const focused = `labelOf(document.activeElement)`
	tabTo := func(label string) {
		t.Helper()
		for presses := 0; p.eval(focused) != label; presses++ {
			if presses == 30 {
				t.Fatalf("Tab does not reach %q", label)
			}
			p.press(kb.Tab)
		}
	}

	p.await(focused, "API key")
	p.press(apptest.APIKey + kb.Enter)
	p.await(focused, "Find keys")
	tabTo("keys")
	p.press(kb.Enter)
	p.await(`document.activeElement.tagName + " " + document.title`, "H1 keys · likelock")
	tabTo("Void…")
	p.press(kb.Enter)
	p.await(focused, "Reason (optional)")
	p.press("typed" + kb.Enter)
	p.shows(card("Their voids"), "typed")
	p.await(focused, "Void…")

	tabTo("Erase…")
	p.press(" ")
	p.await(focused, "Cancel")
	p.press(kb.Escape)
	p.await(focused, "Erase…")
	tabTo("Select the void of keys")
	p.press(" ")
	tabTo("Undo the void of keys")
	p.press(kb.Enter)
	p.shows("#notice", "Undid 1 void.")
	assert.Equal(t, 1, c.Read(apptest.Board("k")).LikeCount)
}
