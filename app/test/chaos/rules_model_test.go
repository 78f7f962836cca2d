package chaos

import (
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// contested is the reactions that race with the rules. The target has room for one of these emoji at a time.
var contested = [...]string{"like", "👍", "🎉", ":parrot:"}

// Positions in contested.
const (
	theLike      = 0
	theSiteEmoji = 3
)

// The verbs that change what the rules go by. The verb moderate sets the target's own state.
const (
	setOwner      verb = "set owner"
	moderateAbove verb = "set the state above"
)

// The codes of the refusals.
const (
	notFound     = "target_not_found"
	targetLocked = "target_locked"
	ownTarget    = "own_target"
	retired      = "reaction_retired"
	tooManyEmoji = "too_many_emoji"
	notFirst     = "forbidden"
)

// likeSettings is what a kind says of its like.
type likeSettings struct {
	Self    bool `json:"self"`
	Retired bool `json:"retired"`
}

// ruleCall is one request in a race with the rules, and what came of it.
type ruleCall struct {
	Client       int
	Began, Ended instant
	Verdict      verdict

	Verb             verb
	Member, Reaction int
	Token            bool
	To               moderation
	// Settings is each that the call may have been judged by.
	Settings []likeSettings

	// Code is that of a refusal. Without one, Changed and Count are about the call's own reaction.
	Code    string
	Changed bool
	Count   int
}

// judge fills in what r says of the call.
func (c *ruleCall) judge(r apptest.Reply) error {
	if r.Err != nil || r.Status >= 500 {
		var failed call
		err := failed.judge(r)
		c.Verdict = failed.Verdict
		return err
	}
	var body struct {
		apptest.LikeState
		Code      string
		Reactions map[string]int
	}
	err := json.Unmarshal(r.Body, &body)
	c.Code, c.Changed, c.Count = body.Code, body.Changed, body.Reactions[contested[c.Reaction]]
	if c.Reaction == theLike { // A board's own route has other words.
		c.Code, c.Count = strings.Replace(c.Code, "board_", "target_", 1), body.LikeCount
	}
	statuses := map[string]int{"": 200, notFound: 404, ownTarget: 403, notFirst: 403, retired: 409, tooManyEmoji: 409, targetLocked: 409}
	if r.Status != statuses[c.Code] {
		return fmt.Errorf("no rule allows %s", r)
	}
	return err
}

// settingsChange is one PUT of the kind.
type settingsChange struct {
	to           likeSettings
	began, ended instant
	verdict      verdict
}

// settingsDuring gives the settings that may hold for c. A change is sure to hold only for calls that begin after it
// has returned. One that got no answer may take effect at any later time.
func settingsDuring(c ruleCall, changes []settingsChange) (possible []likeSettings) {
	for i, change := range changes {
		replaced := change.verdict == answered && slices.ContainsFunc(changes[i+1:], func(later settingsChange) bool {
			return later.verdict == answered && later.ended < c.Began
		})
		if change.verdict != never && !replaced && (change.began <= c.Ended || c.Verdict == maybe) {
			possible = append(possible, change.to)
		}
	}
	return possible
}

// ruled is a target as the rules see it.
type ruled struct {
	// given has, for each of contested, a bit for each member who has it.
	given      [len(contested)]uint8
	owner      int
	own, above moderation
}

// rulesModel needs no case for an unanswered call that was not applied. Such a call never returns, so it can come last.
var rulesModel = porcupine.Model{
	Init: func() any { return ruled{owner: -1, own: open, above: open} },
	Step: func(before, input, _ any) (bool, any) {
		after, fits := before.(ruled).step(input.(ruleCall))
		return fits, after
	},
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

func ruleOperations(calls []ruleCall, changes []settingsChange) (ops []porcupine.Operation) {
	for _, c := range calls {
		c.Settings = settingsDuring(c, changes)
		op := porcupine.Operation{ClientId: c.Client, Input: c, Call: int64(c.Began), Return: int64(c.Ended)}
		if c.Verdict == maybe {
			op.Return = math.MaxInt64
		}
		if c.Verdict != never {
			ops = append(ops, op)
		}
	}
	return ops
}

func (s ruled) step(c ruleCall) (after ruled, fits bool) {
	switch c.Verb {
	case setOwner:
		s.owner = c.Member
	case moderate:
		s.own = c.To
	case moderateAbove:
		s.above = c.To
	default:
		return s.react(c)
	}
	return s, c.Code == ""
}

func (s ruled) react(c ruleCall) (after ruled, fits bool) {
	allowed, refusedRightly := false, false
	for _, settings := range c.Settings {
		refusals := s.refusals(c, settings)
		allowed = allowed || len(refusals) == 0
		refusedRightly = refusedRightly || slices.Contains(refusals, c.Code)
	}
	if c.Code != "" || !allowed {
		return s, refusedRightly || c.Verdict == maybe
	}
	after = s
	after.given[c.Reaction] &^= 1 << c.Member
	if c.Verb == like {
		after.given[c.Reaction] |= 1 << c.Member
	}
	return after, c.Verdict == maybe || (c.Changed == (after != s) && c.Count == bits.OnesCount8(after.given[c.Reaction]))
}

// refusals gives the code of each rule that c breaks. The reply may name any of them.
func (s ruled) refusals(c ruleCall, settings likeSettings) (codes []string) {
	isHidden := s.own == hidden || s.above == hidden
	switch {
	case c.Token && isHidden:
		return []string{notFound}
	case c.Verb == unlike || s.given[c.Reaction]&(1<<c.Member) != 0:
		return nil
	}
	isLike, isFirst := c.Reaction == theLike, s.given[c.Reaction] == 0
	for code, applies := range map[string]bool{
		targetLocked: !isHidden && (s.own == locked || s.above == locked),
		ownTarget:    isLike && !settings.Self && c.Member == s.owner,
		retired:      isLike && settings.Retired,
		tooManyEmoji: !isLike && isFirst && slices.Max(s.given[theLike+1:]) != 0,
		notFirst:     c.Reaction == theSiteEmoji && isFirst && c.Token,
	} {
		if applies {
			codes = append(codes, code)
		}
	}
	return codes
}

func TestTheModelOfTheRulesTellsPossibleHistoriesFromImpossibleOnes(t *testing.T) {
	t.Parallel()
	added := func(member, reaction, count int) ruleCall {
		return ruleCall{Verb: like, Member: member, Reaction: reaction, Changed: true, Count: count}
	}
	refused := func(member, reaction int, code string) ruleCall {
		return ruleCall{Verb: like, Member: member, Reaction: reaction, Code: code}
	}
	byToken := func(c ruleCall) ruleCall { c.Token = true; return c }
	var (
		sold     = ruleCall{Verb: setOwner, Member: 1}
		lock     = ruleCall{Verb: moderateAbove, To: locked}
		hide     = ruleCall{Verb: moderateAbove, To: hidden}
		takeBack = ruleCall{Verb: unlike, Reaction: 1, Changed: true}
	)
	// Call i lasts from 10i+10 to 10i+15. The like is retired by a PUT that overlaps the fifth.
	changes := []settingsChange{{}, {to: likeSettings{Retired: true}, began: 48, ended: 52}}
	fifth := func(calls ...ruleCall) []ruleCall { return append([]ruleCall{sold, sold, sold, sold}, calls...) }
	for name, x := range map[string]struct {
		possible bool
		calls    []ruleCall
	}{
		"the owner refused":              {true, []ruleCall{sold, refused(1, theLike, ownTarget), added(0, theLike, 1)}},
		"a new owner's like":             {false, []ruleCall{sold, added(1, theLike, 1)}},
		"a former owner refused":         {false, []ruleCall{sold, {Verb: setOwner}, refused(1, theLike, ownTarget)}},
		"an unanswered change of owner":  {true, []ruleCall{{Verb: setOwner, Member: 1, Verdict: maybe}, added(1, theLike, 1)}},
		"the last place, in turn":        {true, []ruleCall{added(0, 1, 1), refused(1, 2, tooManyEmoji), takeBack, added(1, 2, 1)}},
		"the last place, twice":          {false, []ruleCall{added(0, 1, 1), added(1, 2, 1)}},
		"a refusal to join":              {false, []ruleCall{added(0, 1, 1), refused(1, 1, tooManyEmoji)}},
		"a token first with a site's":    {false, []ruleCall{byToken(added(0, theSiteEmoji, 1))}},
		"a like through a parent's lock": {false, []ruleCall{lock, {Verb: moderate, To: open}, added(1, theLike, 1)}},
		"a refusal by a parent's lock":   {true, []ruleCall{lock, refused(1, theLike, targetLocked)}},
		"a refusal that shows a hidden":  {false, []ruleCall{added(0, 1, 1), hide, byToken(refused(1, 2, tooManyEmoji))}},
		"retired too early":              {false, []ruleCall{refused(1, theLike, retired)}},
		"a like during the PUT":          {true, fifth(added(0, theLike, 1), refused(2, theLike, retired))},
		"a refusal during the PUT":       {true, fifth(refused(0, theLike, retired))},
		"a like after the PUT":           {false, fifth(sold, added(0, theLike, 1))},
	} {
		for i := range x.calls {
			x.calls[i].Began, x.calls[i].Ended = instant(10*i+10), instant(10*i+15)
		}
		assert.Equal(t, x.possible, porcupine.CheckOperations(rulesModel, ruleOperations(x.calls, changes)), name)
	}
}
