package screen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/table"
)

// rule judges the columns whose folded header it matches. The whole header
// must match, so post_deleted_at and user_status are left alone.
type rule struct {
	names *regexp.Regexp
	judge func(*column) finding
}

// finding is a row that is not what the import takes it for. The zero value is none.
type finding struct {
	odd     sample
	meaning string
	// keep has the values of the rows that seem right.
	keep []sample
	// harmless makes it a warning.
	harmless bool
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

const (
	deletion = `del|delete|deleted|deletion|softdeleted|removed|discarded|destroyed|trashed|unliked|revoked|retracted|withdrawn|undone|cancel|cancell?ed`
	// voteFlags are false for a down vote, or for a like that was taken back.
	voteFlags = `(is)?(like|liked|up|upvote|upvoted|positive)(yn|flag)?|voteflag`
	// scores may hold a vote of 1, 0 or -1, and also numbers that mean something else.
	scores   = `vote|score|value|rating|direction|dir|weight|points?|polarity|updown|status|state`
	labels   = `type|kind|action|actiontype|event|eventtype|activity|activitytype|verb|reaction|sentiment|interaction|interactiontype`
	anyThing = `\w+able|target|object|entity|item|subject|model|resource|content|record|parent|ref|reference`
)

var rules = []rule{
	{named(`(is|date)?(` + deletion + `)(at|on|date|time|ts|dt|flag|yn)?`), deleted},
	{named(`(is)?(active|enabled|valid)(yn|flag)?|useyn`), switchedOff},
	{named(scores + `|` + labels), takenBack},
	{named(voteFlags + `|` + scores + `|` + labels), opposed},
	{named(`(is)?(dislike|disliked|down|downvote|downvoted|negative)`), flaggedDown},
	{named(scores + `|` + labels + `|(vote|reaction)typeid`), otherReaction},
	{named(`(` + anyThing + `)(type|typeid|kind|class|model)|onmodel|type|kind`), otherKind},
	{named(`(comment|reply)id`), ofComment},
}

const (
	wasTakenBack = "this reaction seems to have been taken back"
	isOpposite   = "this row seems to be the opposite vote, or none"
)

// deleted finds soft deletes. A deleted post only makes a target that nobody asks for.
func deleted(c *column) finding {
	f := finding{odd: c.first(yes, minusOne, positive, moment, gone), meaning: wasTakenBack, keep: c.samples(missing, no, never)}
	if !c.Reactions {
		f.meaning, f.harmless = "this row seems to have been deleted", true
	}
	if len(f.keep) == 0 {
		f.keep = []sample{{}}
	}
	return f
}

func switchedOff(c *column) finding {
	if !c.Reactions || c.has(positive, other) {
		return finding{}
	}
	return finding{odd: c.first(no), meaning: wasTakenBack, keep: c.samples(yes)}
}

// takenBack reads a status in words. Beside published or draft, deleted is the state of the post.
func takenBack(c *column) finding {
	f := finding{meaning: wasTakenBack, keep: c.samples(up, standing)}
	switch {
	case !c.Reactions:
	case c.has(undone):
		f.odd = c.first(undone)
		f.meaning += " (if the file is a log of events, first reduce it to the last row of each member and target)"
	case !c.has(ofPost):
		f.odd = c.first(gone)
	}
	if c.Reaction == "" {
		f.keep = nil // Down votes are wanted too.
	}
	return f
}

var (
	voteFlagNames, scoreNames = named(voteFlags), named(scores)
	voteNames                 = named(`vote(value|weight)?`)
	reactionNames             = named(`reaction|(vote|reaction)type(id)?`)
)

// opposed finds down votes among likes, and up votes among down votes. Numbers
// are votes only if all are 1, 0 or -1, or if the column is named for votes: a post's score may be -1 too.
func opposed(c *column) finding {
	if c.Reaction == "" {
		return finding{}
	}
	ups, downs, neither := []class{up}, []class{down}, []class(nil)
	flag := c.named(voteFlagNames)
	numeric := flag || c.named(scoreNames) || c.named(reactionNames)
	if c.named(voteNames) || (numeric && !c.has(positive, negative, other)) {
		ups, downs = append(ups, yes, positive), append(downs, minusOne, negative)
		if c.has(downs...) {
			neither = []class{no}
		} else if flag || c.has(yes) {
			downs = append(downs, no)
		}
	}
	if isDown(c.Reaction) {
		ups, downs = downs, ups
	}
	f := finding{odd: c.first(append(downs, neither...)...), meaning: isOpposite, keep: c.samples(ups...)}
	if c.has(positive) {
		f.keep = nil // No one value takes all of the up votes.
	}
	return f
}

func flaggedDown(c *column) finding {
	if c.Reaction == "" || c.has(positive, other) {
		return finding{}
	}
	if isDown(c.Reaction) {
		return finding{odd: c.first(no), meaning: isOpposite, keep: c.samples(yes)}
	}
	return finding{odd: c.first(yes), meaning: isOpposite, keep: c.samples(missing, no)}
}

// otherReaction finds bookmarks or views among likes, in a column that calls other rows likes.
func otherReaction(c *column) finding {
	if c.Reaction == "" || len(c.distinct) < 2 {
		return finding{}
	}
	f := finding{meaning: "this row seems to be something other than " + c.Reaction, keep: c.samples(up)}
	if c.has(up) {
		f.odd = c.first(other, comment)
	}
	if f.odd.line == 0 && c.named(reactionNames) {
		f.odd, f.keep = c.distinct[1], c.distinct[:1]
		f.meaning = fmt.Sprintf("this row and line %d seem to be different reactions", c.distinct[0].line)
	}
	return f
}

var (
	anyID      = named(`(` + anyThing + `)(id|pk)?`)
	alwaysType = named(`\w+able(type|kind)|contenttypeid|onmodel`)
)

// otherKind finds a polymorphic table, where an id means nothing without its type. Beside
// post_id, a content_type of image or video is no such type, but one that names comments is.
func otherKind(c *column) finding {
	qualifiesID := alwaysType.MatchString(c.name) || (c.name != "type" && anyID.MatchString(table.Fold(c.IDHeader)))
	if c.Kind == "" || len(c.distinct) < 2 || (!qualifiesID && (!c.Reactions || !c.has(comment))) {
		return finding{}
	}
	keep, odd := c.distinct[0], c.distinct[1]
	wantsComments := c.Reactions && c.Kind == string(model.Comment)
	isComment := func(s sample) bool { return classify(s.cell, "") == comment }
	switch {
	case wantsComments && c.has(comment) && !isComment(keep):
		keep, odd = c.seen[comment], keep
	case !wantsComments && (isComment(keep) || strings.HasSuffix(table.Plain(odd.cell), c.Kind)) && !isComment(odd):
		keep, odd = odd, keep
	}
	return finding{odd: odd, keep: []sample{keep}, meaning: fmt.Sprintf("this row and line %d seem to be about different kinds of thing", keep.line)}
}

// ofComment finds a table that has the likes of posts and of their comments, where both name the post.
func ofComment(c *column) finding {
	if !c.Reactions || c.Kind != string(model.Board) || commentType.MatchString(strings.TrimSuffix(table.Fold(c.IDHeader), "id")) {
		return finding{}
	}
	f := finding{odd: c.first(yes, positive, other, moment), meaning: "this row seems to be about a comment", keep: c.samples(missing, no)}
	if len(f.keep) == 0 {
		f.keep = []sample{{}}
	}
	return f
}
