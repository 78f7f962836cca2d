package dev

import "time"

// sampleKinds has the settings of the forum's kinds. The demo page has a button for each reaction.
// The kind answer has only its votes, because the README shows a reply of that kind in full.
var sampleKinds = map[string]string{
	"question": `{"emoji":true,"reactions":{"up":{"group":"vote","self":false},"down":{"group":"vote","self":false},
		"thanks":{"guests":true},"bookmark":{"private":true}}}`,
	"answer": `{"emoji":true,"reactions":{"up":{"group":"vote","self":false},"down":{"group":"vote","self":false}}}`,
}

// post is a sample question or answer. Its text is its id, so the demo page and the console need no table of texts.
type post struct {
	text, owner string
	age         time.Duration
	tags        []string
	views       int
	reactions   reactions
	answers     []post
}

// reactions gives the members who made each reaction, with spaces between them.
type reactions map[string]string

// ring is five accounts that vote for max and for nobody else. Without them, his newest question leaves the top.
const ring = "deal_fan1 deal_fan2 deal_fan3 deal_fan4 deal_fan5"

const day = 24 * time.Hour

var sampleQuestions = []post{
	{
		text: "Why is MaxHost the best hosting ever?", owner: "max", age: time.Hour, tags: []string{"hosting"}, views: 9,
		reactions: reactions{"up": ring, "down": "cy", "🤔": "bob dee"},
		answers: []post{
			{text: "It just is. Use my coupon MAX10.", owner: "max", age: 50 * time.Minute, reactions: reactions{"up": ring, "down": "eve"}},
		},
	},
	{
		text: "How do I undo a git rebase?", owner: "bob", age: 5 * time.Hour, tags: []string{"git"}, views: 41,
		reactions: reactions{"up": "cy dee eve finn gus hana", "thanks": "eve gus", "👍": "cy dee finn", "😅": "hana", "bookmark": "dee"},
		answers: []post{
			{text: "Clone the repository again.", owner: "finn", age: 4 * time.Hour, reactions: reactions{"up": "gus", "down": "cy dee"}},
			{
				text: "Find the old head in git reflog, and reset to it.", owner: "cy", age: 3 * time.Hour,
				reactions: reactions{"up": "bob dee eve gus hana", "🎉": "bob"},
			},
			{text: "Right after it, git reset --hard ORIG_HEAD.", owner: "dee", age: 2 * time.Hour, reactions: reactions{"up": "bob hana"}},
		},
	},
	{
		text: "When does a Go slice share its array?", owner: "ann", age: 8 * time.Hour, tags: []string{"go"}, views: 27,
		reactions: reactions{"up": "bob cy finn gus hana", "thanks": "finn", "👀": "bob eve"},
		answers: []post{
			{text: "Until an append outgrows its capacity.", owner: "eve", age: 7 * time.Hour, reactions: reactions{"up": "bob cy finn"}},
			{text: "Never, if you host it on MaxHost.", owner: "max", age: 6 * time.Hour, reactions: reactions{"up": ring, "down": "bob gus"}},
		},
	},
	{
		text: "Why does PostgreSQL ignore my index?", owner: "dee", age: day + 2*time.Hour, tags: []string{"sql", "postgres"}, views: 64,
		reactions: reactions{"up": "bob cy eve finn gus hana", "thanks": "bob cy hana", "❤️": "eve finn"},
		answers: []post{
			{text: "Run ANALYZE, then read the plan again.", owner: "hana", age: day, reactions: reactions{"up": "cy dee eve finn"}},
			{text: "On a small table, a scan is faster.", owner: "bob", age: 20 * time.Hour, reactions: reactions{"up": "dee gus", "down": "finn"}},
		},
	},
	{
		text: "Where can I get a MaxHost coupon?", owner: "max", age: 2 * day, tags: []string{"hosting"}, views: 7,
		reactions: reactions{"up": ring, "down": "dee hana"},
	},
	{
		text: "Should SQL live in Go files or beside them?", owner: "gus", age: 4 * day, tags: []string{"go", "sql"}, views: 38,
		reactions: reactions{"up": "bob dee eve", "down": "cy finn", "🍿": "cy eve hana"},
		answers: []post{
			{text: "Next to the code that scans its rows.", owner: "cy", age: 3 * day, reactions: reactions{"up": "eve finn gus"}},
		},
	},
}

// sampleSearches gives the members who searched for each keyword.
var sampleSearches = map[string]string{
	"git rebase":     "bob cy dee eve finn gus",
	"maxhost coupon": ring,
	"postgres index": "dee eve finn hana",
	"go slices":      "bob cy gus",
	"explain":        "dee hana",
}

// sampleBoards is what the manual's calls and the demo page's load test use. A comment comes after its board.
var sampleBoards = []struct{ path, body string }{
	{"boards/1", `{}`},
	{"boards/2", `{}`},
	{"boards/3", `{}`},
	{"boards/hammered", `{}`},
	{"comments/1", `{"board_id":"1"}`},
	{"comments/2", `{"board_id":"1"}`},
	{"comments/3", `{"board_id":"2"}`},
}
