//go:build slow

package console_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const postKind = `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"thanks":{},"save":{"private":true}}}`

// put creates a target, named as kind:id.
func put(c apptest.Client, target string, fields map[string]any) {
	c.Do("PUT", targetPath(target), fields).Expect(201)
}

func targetPath(target string) string {
	kind, id, _ := strings.Cut(target, ":")
	return "/api/v1/targets/" + kind + "/" + url.PathEscape(id)
}

// react gives a target one reaction from each member.
func react(c apptest.Client, target, reaction string, members ...string) {
	for _, member := range members {
		c.Do("PUT", targetPath(target)+"/reactions/"+reaction+"?member_id="+url.QueryEscape(member), nil).Expect(200)
	}
}

// read gives one field of a reply, as text.
func read(c apptest.Client, path, field string) string {
	return fmt.Sprint(apptest.JSON[map[string]any](c.Get(path))[field])
}

// serveForum starts a site on which five accounts vote for mallory alone, which puts her posts at the top.
func serveForum(t *testing.T) *apptest.Server {
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	server.Do("PUT", "/api/v1/kinds/post", postKind).Expect(201)
	readers := []string{"anna", "ben", "chen", "dara", "emil"}
	ring := []string{"jo_4471", "kim_8820", "lee_1093", "max_5562", "sam_7308"}
	created := time.Now().Add(-time.Hour)
	for _, post := range []struct {
		id, owner string
		up        []string
	}{
		{"why-postgres", "fay", readers},
		{"reading-flame-graphs", "gus", readers[:4]},
		{"small-go-services", "hana", readers[:3]},
		{"get-rich-quick", "mallory", append(readers[:2:2], ring...)},
		{"my-new-coin", "mallory", append(readers[2:3:3], ring...)},
		{"one-weird-trick", "mallory", ring},
		{"best-deals-ever", "mallory", ring[:4]},
	} {
		put(server.Client, "post:"+post.id, map[string]any{"owner": post.owner, "created_at": created, "tags": []string{"news"}})
		react(server.Client, "post:"+post.id, "up", post.up...)
		for _, reader := range post.up {
			server.As(reader).Do("POST", targetPath("post:"+post.id)+"/views", nil).Expect(200)
		}
	}
	react(server.Client, "post:why-postgres", "thanks", ring[0], "anna")
	apptest.AwaitRankings(t, stores.DB(t), apptest.Patience)
	return server
}

func TestARingIsFoundVoidedAndBroughtBackWithTheConsoleAlone(t *testing.T) {
	server := serveForum(t)
	p := signIn(t, server.URL, "")
	rigged := []string{
		"post:get-rich-quick", "post:my-new-coin", "post:one-weird-trick", "post:why-postgres",
		"post:best-deals-ever", "post:reading-flame-graphs", "post:small-go-services",
	}
	p.listsAfterReloads("Trending", 2, rigged...)
	p.lists("Top members", 2, "mallory", "fay", "gus", "hana")
	p.lists("Top members", 3, "22", "5", "4", "3")
	p.fill("By", "thanks")
	p.listsAfterReloads("Trending", 2, "post:why-postgres")
	p.follow("Front page", "Front page")
	p.lists("post, by hot", 2, rigged...)

	p.follow("mallory", "mallory")
	p.shows(".callout", "5 accounts react to almost nobody else", "19 of this member’s score")
	p.lists("Who reacts to them", 4, "80%", "100%", "100%", "100%", "100%", "20%", "25%", "25%")
	p.click("Select the 5 one-sided", "Void selected…")
	p.shows("dialog", "5 members", "Only the 19 reactions to mallory", "at least 20")
	p.click("Void")
	p.shows("#notice", "Voided 19 reactions of 5 members.")
	p.lists("Who reacts to them", 2, "anna", "ben", "chen")
	assert.Equal(t, "1", read(server.Client, "/api/v1/members/jo_4471", "reactions"), "the reaction to another author should stay")

	p.follow("See the front page", "Front page")
	p.lists("post, by hot", 2, "post:why-postgres", "post:reading-flame-graphs", "post:small-go-services", "post:get-rich-quick",
		"post:best-deals-ever", "post:my-new-coin", "post:one-weird-trick")
	p.shows("tbody tr", "▲ 3")
	p.click("Undo")
	p.shows("#notice", "Undid 5 voids.")
	p.lists("post, by hot", 2, rigged...)

	// The second time, all their reactions go, and the list of voids undoes it.
	p.follow("mallory", "mallory")
	p.click("Select the 5 one-sided", "Void selected…", "All their public reactions: at least 20", "Void")
	p.shows("#notice", "Voided 20 reactions of 5 members.")
	p.follow("Voids", "Voids")
	p.shows(card("Newest first"), "Voting ring for mallory", "To anyone")
	p.click("Undo the void of sam_7308")
	p.lists("Newest first", 2, "max_5562", "lee_1093", "kim_8820", "jo_4471")
	p.await(`document.activeElement.tagName`, "TR") // A second Enter must not undo the next void.
	p.click("Select all", "Undo selected")
	p.shows("main", "There are no voids.")
	require.Equal(t, "22", read(server.Client, "/api/v1/members/mallory/received", "score"))

	p.follow("Overview", "Overview")
	p.follow("mallory", "mallory")
	p.click("Select kim_8820", "Select lee_1093", "Ban selected…", "Ban")
	p.shows("#notice", "Banned 2 members.")
	p.follow("Bans", "Bans")
	p.shows("main", "kim_8820", "lee_1093")
}
