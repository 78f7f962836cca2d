package model

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// MaxEmoji is the most different emoji that members can put on one target.
const MaxEmoji = 50

// emojiList has a line that names its source, and then a line for each emoji, fully qualified.
//
//go:embed emoji.txt
var emojiList string

// emojiBySpelling finds an emoji by its code points without the variation selectors, which keyboards add and omit.
var emojiBySpelling = sync.OnceValue(func() map[string]string {
	_, list, _ := strings.Cut(emojiList, "\n")
	all := map[string]string{}
	for emoji := range strings.FieldsSeq(list) {
		all[withoutSelectors(emoji)] = emoji
	}
	return all
})

func withoutSelectors(text string) string { return strings.ReplaceAll(text, "\uFE0F", "") }

var siteEmoji = regexp.MustCompile(`^:[a-z0-9_+-]{1,64}:$`)

// ParseReaction reads the name of a reaction, which may be an emoji. It gives that in its one stored spelling.
func ParseReaction(text string) (string, error) {
	if isReactionName(text) || siteEmoji.MatchString(text) {
		return text, nil
	}
	if emoji, found := emojiBySpelling()[withoutSelectors(text)]; found {
		return emoji, nil
	}
	return "", Invalidf("a reaction's name is 1 to 32 lower-case letters, digits, _, + or -, and not views; "+
		"or else one emoji, or a site's own such as :party_parrot:; %.80q is not", text)
}

// IsEmoji says whether a name that ParseReaction gave is that of an emoji. The SQL function likelock.is_emoji agrees.
func IsEmoji(name string) bool {
	return IsSiteEmoji(name) || (name != "" && name[len(name)-1] >= utf8.RuneSelf)
}

// IsSiteEmoji says whether such a name is that of a site's own emoji.
func IsSiteEmoji(name string) bool { return strings.HasPrefix(name, ":") }

// EmojiNeeds has the emoji that a change may add to a target, each with the least count that it must have before.
type EmojiNeeds map[string]int64

// MetBy says whether a target with counts has those least counts, and room for the emoji that are new to it.
// The SQL function likelock.has_room agrees.
func (n EmojiNeeds) MetBy(counts map[string]int64) bool {
	added := 0
	for name, least := range n {
		if counts[name] < least {
			return false
		}
		if counts[name] == 0 {
			added++
		}
	}
	return added == 0 || EmojiIn(counts)+added <= MaxEmoji
}

// EmojiIn is how many different emoji are among counts.
func EmojiIn(counts map[string]int64) (n int) {
	for name, count := range counts {
		if count > 0 && IsEmoji(name) {
			n++
		}
	}
	return n
}
