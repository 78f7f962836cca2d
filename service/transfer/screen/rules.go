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

const (
	deletion = `del|delete|deleted|deletion|softdeleted|removed|discarded|destroyed|trashed|unliked|revoked|retracted|withdrawn|undone|cancel|cancell?ed`
	// voteFlags are false for a down vote, or for a like that was taken back.
	voteFlags = `(is)?(like|liked|up|upvote|upvoted|positive)(yn|flag)?|voteflag`
	// scores may hold a vote of 1, 0 or -1, and also numbers that mean something else.
	scores   = `vote|score|value|rating|direction|dir|weight|points?|polarity|updown|status|state`
	labels   = `type|kind|action|actiontype|event|eventtype|activity|activitytype|verb|reaction|sentiment|interaction|interactiontype`
	anyThing = `\w+able|target|object|entity|item|subject|model|resource|content|record|parent|ref|reference`
)

var voteColumns = named(voteFlags + `|` + scores + `|` + labels)

var rules = []rule{
	{named(`(is|date)?(` + deletion + `)(at|on|date|time|ts|dt|flag|yn)?`), deleted},
	{named(`(is)?(active|enabled|valid)(yn|flag)?|useyn`), switchedOff},
	{named(scores + `|` + labels), takenBack},
	{voteColumns, opposed},
	{named(`(is)?(dislike|disliked|down|downvote|downvoted|negative)`), flaggedDown},
	{named(scores + `|` + labels + `|(vote|reaction)typeid`), otherReaction},
	{named(`(` + anyThing + `)(type|typeid|kind|class|model)|onmodel|type|kind`), otherKind},
	{named(`(comment|reply)id`), ofComment},
}

// rulesOf judges any column that is named for an action, such as rating_action, like one named action.
func rulesOf(n name) (found []rule) {
	for _, r := range rules {
		if n.is(r.names) || (n.isAction() && r.names.MatchString("action")) {
			found = append(found, r)
		}
	}
	return found
}

const (
	wasTakenBack = "this reaction seems to have been taken back"
	isOpposite   = "this row seems to be the opposite vote, or none"
)

// deleted finds soft deletes.
func deleted(c *column) finding {
	f := finding{meaning: wasTakenBack, keep: c.samples(missing, no, never), anySubject: true}
	f.odd = c.first(yes, minusOne, positive, moment, gone)
	if !c.Reactions {
		f.meaning = "this row seems to have been deleted"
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
	return finding{odd: c.first(no), meaning: wasTakenBack, keep: c.samples(yes), anySubject: true}
}

// takenBack reads a status in words. Beside published or draft, deleted is the state of the post.
func takenBack(c *column) finding {
	f := finding{meaning: wasTakenBack, keep: c.samples(up, standing)}
	switch {
	case !c.Reactions:
	case c.has(undone):
		f.odd = c.first(undone)
	case !c.has(ofPost):
		f.odd = c.first(gone)
	}
	if c.ReactionHeader != "" {
		f.keep, f.anySubject = nil, true // Down votes are wanted too.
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
	if !c.Reactions || c.restatesReaction() {
		return finding{}
	}
	ups, downs, neither := []class{up}, []class{down}, []class(nil)
	flag := c.name.is(voteFlagNames)
	numeric := flag || c.name.is(scoreNames) || c.name.is(reactionNames)
	if c.name.is(voteNames) || (numeric && !c.has(positive, negative, other)) {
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

// restatesReaction says whether the column has one value for a reaction that the
// rows name, and whose direction is not known: every "sad" may have a score of -1.
func (c *column) restatesReaction() bool {
	return c.ReactionHeader != "" && word(c.Reaction) == other && len(c.distinct) < 2
}

func flaggedDown(c *column) finding {
	if !c.Reactions || c.restatesReaction() || c.has(positive, other) {
		return finding{}
	}
	if isDown(c.Reaction) {
		return finding{odd: c.first(no), meaning: isOpposite, keep: c.samples(yes)}
	}
	return finding{odd: c.first(yes), meaning: isOpposite, keep: c.samples(missing, no)}
}

// otherReaction finds bookmarks or views among likes, in a column that calls other rows likes.
func otherReaction(c *column) finding {
	if !c.Reactions || len(c.distinct) < 2 {
		return finding{}
	}
	f := finding{meaning: "this row seems to be something other than " + c.Reaction, keep: c.samples(up)}
	if c.has(up) {
		f.odd = c.first(other, comment)
	}
	if f.odd.line == 0 && c.name.is(reactionNames) {
		f.odd, f.keep = c.distinct[1], c.distinct[:1]
		f.meaning = fmt.Sprintf("this row and line %d seem to be different reactions", c.distinct[0].line)
	}
	return f
}

var (
	anyID      = named(`(` + anyThing + `)(id|pk)?`)
	alwaysType = named(`\w+able(type|kind)|contenttypeid|onmodel`)
)

// qualifiesID says whether the column is named as the type that goes with the id of the target.
func (c *column) qualifiesID() bool {
	header, id := c.name.folded, table.Fold(c.IDHeader)
	if c.KindHeader != "" { // The id has its kind, so another type must clearly be about it.
		return c.Reactions && (alwaysType.MatchString(header) || header == strings.TrimSuffix(id, "id")+"type")
	}
	return alwaysType.MatchString(header) || (header != "type" && anyID.MatchString(id))
}

// otherKind finds a polymorphic table, where an id means nothing without its type. Beside
// post_id, a content_type of image or video is no such type, but one that names comments is.
func otherKind(c *column) finding {
	if len(c.distinct) < 2 || (!c.qualifiesID() && (!c.Reactions || !c.has(comment))) {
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

// ofComment finds a table that has the likes of posts and of their comments, or of
// comments and of their replies, where both name the former.
func ofComment(c *column) finding {
	if !c.Reactions || depth(c.Header) <= max(depth(c.Kind), depth(c.IDHeader)) {
		return finding{}
	}
	f := finding{odd: c.first(yes, positive, other, moment), keep: c.samples(missing, no)}
	f.meaning = "this row seems to be about a comment or a reply below the " + c.Kind
	if len(f.keep) == 0 {
		f.keep = []sample{{}}
	}
	return f
}
