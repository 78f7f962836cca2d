package screen

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// class is what a cell may mean, whichever column it is in.
type class int

const (
	other class = iota
	missing
	yes      // also 1
	no       // also 0
	minusOne // the usual down vote
	negative // any other number below 0
	positive // any other number above 0
	moment   // a date
	never    // a date that stands for none
	up       // a word for the reaction that is imported, or for a like
	down     // a word for a down vote
	undone   // a word for a like that was taken back
	gone     // a word for anything that was deleted
	standing // a word for anything that was not
	ofPost   // a state that posts or accounts have, and likes do not
	comment  // a name for the kind comment
	classes
)

var words = func() map[string]class {
	words := map[string]class{}
	for class, list := range map[class]string{
		yes:      "1 y yes ja",
		no:       "0 n no nein",
		minusOne: "-1",
		up:       "like liked likes up upvote upvoted voteup thumbsup 👍 좋아요",
		down:     "dislike disliked dislikes down downvote downvoted votedown thumbsdown 👎 싫어요",
		undone:   "unlike unliked unvote unvoted unreact unfavorite unfavourite undo undone retracted withdrawn revoked 취소",
		gone:     "delete deleted remove removed cancel canceled cancelled inactive discarded destroyed trashed 삭제",
		standing: "active",
		ofPost:   "publish published draft open closed online offline suspended banned",
		never:    "infinity -infinity",
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = class
		}
	}
	return words
}()

var (
	joined = strings.NewReplacer("_", "", " ", "", "-", "")
	date   = regexp.MustCompile(`\d[-/.년] ?\w+[-/.월] ?\d|\d:\d\d|\b(199|20\d)\d\b`)
	// noDate finds the years that stand for "never" in a column that may not be NULL. They start or end the date.
	noDate = regexp.MustCompile(`^(\d\d?[-/.]\d\d?[-/.])?(0001|1000|1753|1899|19[07]0|1969|2999|9999)\b`)
	// commentType matches Comment, App\Models\Comment, blog.comment and PostComment.
	commentType = regexp.MustCompile(`(comments?|reply|replies)$`)
)

// word gives the class of a word in lower case, however its parts are joined.
func word(text string) class { return cmp.Or(words[text], words[joined.Replace(text)]) }

func isDown(reaction string) bool { return word(reaction) == down || word(reaction) == minusOne }

// classify says what a cell may mean, in a table of this reaction.
func classify(cell, reaction string) class {
	if table.Missing(cell) {
		return missing
	}
	plain := table.Plain(cell)
	switch class := word(plain); {
	case class == up && reaction != "" && word(reaction) == other:
		return other // A like is not a love.
	case class != other:
		return class
	}
	number, err := strconv.ParseFloat(plain, 64)
	switch {
	case plain == reaction:
		return up
	case err == nil && number == 0:
		return no
	case err == nil && number < 0:
		return negative
	case err == nil:
		return positive
	case noDate.MatchString(plain):
		return never
	case date.MatchString(plain):
		return moment
	case commentType.MatchString(plain):
		return comment
	}
	return other
}
