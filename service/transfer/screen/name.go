package screen

import (
	"regexp"
	"slices"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// name is a column's header, ready to be matched.
type name struct {
	folded string
	// endings has the last word, the last two and so on, each folded.
	endings []string
}

// headerWord finds the words of post_action, Post Action and PostAction.
var headerWord = regexp.MustCompile(`\p{Lu}*[\p{Ll}\p{Lo}\d]+|\p{Lu}+`)

func newName(header string) name {
	n := name{folded: table.Fold(header)}
	ending := ""
	for _, word := range slices.Backward(headerWord.FindAllString(header, -1)) {
		ending = table.Fold(word) + ending
		n.endings = append(n.endings, ending)
	}
	return n
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

// ownPrefixes say that a column belongs to the like itself, and not to its post or its member.
var ownPrefixes = []string{"like", "vote", "reaction", "favorite"}

// is says whether the whole header matches, also after one of ownPrefixes.
func (n name) is(names *regexp.Regexp) bool {
	for _, own := range ownPrefixes {
		for _, end := range []string{"", "s", ".", "s."} {
			if rest, found := strings.CutPrefix(n.folded, own+end); found && names.MatchString(rest) {
				return true
			}
		}
	}
	return names.MatchString(n.folded)
}

// endsIn says whether the last words of the header match, so that post_action ends in action and transaction does not.
func (n name) endsIn(names *regexp.Regexp) bool {
	return slices.ContainsFunc(n.endings, names.MatchString)
}

const (
	sorts = `(type|kind|category)(id|name|code)?`
	// acts name what a member did wherever they end a header. Other words do so only alone, or before one of sorts.
	acts      = `action|reaction`
	otherActs = `interaction|activity|event|verb|emoji|emotion|sentiment`
	votes     = `like|vote|rating|favou?rite|feedback|engagement`
	sortOfAct = `(` + acts + `|` + otherActs + `|` + votes + `)s?` + sorts
)

var (
	sortNames    = named(sorts)
	actNames     = named(`(` + otherActs + `)(name|code)?`)
	actEndings   = named(`(post|user)?((` + acts + `)(name|code)?|` + sortOfAct + `)`)
	actIDNames   = named(`(` + acts + `|` + otherActs + `|message)id`)
	thingEndings = named(`(post|question|answer|comment|reply|review|photo|image|video)id`)
	measureNames = named(`(period|interval|date|time|stats?|count|metric)` + sorts + `|granularity|metric(name)?`)
)

// isAction says whether the column is named for what a member did. A last_action is the member's, not the row's.
func (n name) isAction() bool {
	return n.is(actNames) || (n.endsIn(actEndings) && !strings.Contains(n.folded, "last"))
}

// depth says how far below a post the thing of this name is: 1 for a comment, 2 for a reply, and else 0.
func depth(thing string) int {
	switch thing = strings.TrimSuffix(table.Fold(thing), "id"); {
	case strings.HasSuffix(thing, "reply"), strings.HasSuffix(thing, "replies"):
		return 2
	case commentType.MatchString(thing):
		return 1
	}
	return 0
}
