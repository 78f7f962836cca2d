package chaos

import (
	"math/bits"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
)

// A case is one way that a target may stand: a bit for each member who likes it, or missing.
const (
	members = 4
	missing = 1 << members
)

// state is all that a target may be, given the calls so far. Keeping every
// possibility spares Porcupine a guess at each call that may have been applied.
type state struct {
	cases              uint32 // a bit for each case
	minViews, maxViews int
}

var model = porcupine.Model{
	Init: func() any { return state{cases: 1} },
	Step: func(before, input, _ any) (bool, any) {
		after := before.(state).step(input.(call))
		return after.cases != 0, after
	},
	DescribeOperation: func(input, _ any) string { return input.(call).String() },
}

func (s state) step(c call) state {
	if c.Verb == loss {
		return state{cases: 1<<missing - 1, minViews: c.ViewCount, maxViews: s.maxViews + c.Unchecked}
	}
	next := state{minViews: s.minViews, maxViews: s.maxViews}
	for before := range missing + 1 {
		if s.cases&(1<<before) == 0 {
			continue
		}
		switch after := c.apply(before); {
		case c.Verdict == maybe:
			next.cases |= 1<<before | 1<<after
		case c.fits(before, after):
			next.cases |= 1 << after
		}
	}

	switch {
	case c.Verb == remove && c.Verdict == maybe:
		next.minViews = 0
	case c.Verb == view && c.Verdict == maybe:
		next.maxViews++
	case next.cases == 1<<missing:
		next.minViews, next.maxViews = 0, 0
	case c.Verb == view || c.Verb == read:
		if c.Verb == view {
			next.minViews, next.maxViews = s.minViews+1, s.maxViews+1
		}
		if c.ViewCount < next.minViews || c.ViewCount > next.maxViews {
			return state{}
		}
		next.minViews, next.maxViews = c.ViewCount, c.ViewCount
	}
	return next
}

// apply is the case after c.
func (c call) apply(before int) int {
	bit := 1 << c.Member
	switch {
	case c.Verb == remove:
		return missing
	case c.Verb == create:
		return before &^ missing
	case c.Verb == load:
		return before&^missing | bit
	case before == missing:
		return missing
	case c.Verb == like:
		return before | bit
	case c.Verb == unlike || c.Verb == erase:
		return before &^ bit
	case c.Verb == toggle:
		return before ^ bit
	default:
		return before
	}
}

// fits says whether c's reply is the one for this change of case.
func (c call) fits(before, after int) bool {
	switch {
	case c.Verb == remove || c.Verb == load || c.Verb == erase:
		return true
	case c.Verb == create:
		return (c.Status == 201) == (before == missing)
	case c.Status == 404 || before == missing:
		return c.Status == 404 && before == missing
	}
	changes := c.Verb == like || c.Verb == unlike || c.Verb == toggle
	return c.LikeCount == bits.OnesCount(uint(after)) && c.Liked == (after&(1<<c.Member) != 0) &&
		(!changes || c.Changed == (after != before))
}

func TestTheModelTellsPossibleHistoriesFromImpossibleOnes(t *testing.T) {
	t.Parallel()
	liked := func(member, count int) call {
		return call{Verb: like, Member: member, reply: reply{Liked: true, Changed: true, LikeCount: count}}
	}
	seen := func(likes, views int) call {
		return call{Verb: read, Member: 3, reply: reply{LikeCount: likes, ViewCount: views}}
	}
	viewed := func(views int) call { return call{Verb: view, reply: reply{ViewCount: views}} }
	lost := call{Verb: loss, reply: reply{ViewCount: 1}}
	for name, c := range map[string]struct {
		possible bool
		calls    []call
	}{
		"two likes":                     {true, []call{liked(0, 1), liked(1, 2), seen(2, 0)}},
		"one count given twice":         {false, []call{liked(0, 1), liked(1, 1)}},
		"a like lost":                   {false, []call{liked(0, 1), seen(0, 0)}},
		"a like doubled":                {false, []call{liked(0, 1), liked(0, 2)}},
		"a refused like applied":        {false, []call{{Verb: like, Verdict: never}, seen(1, 0)}},
		"an unanswered like left out":   {true, []call{{Verb: like, Verdict: maybe}, seen(0, 0)}},
		"an unanswered like, late":      {true, []call{{Verb: like, Verdict: maybe}, seen(0, 0), seen(1, 0)}},
		"an unanswered like taken back": {false, []call{{Verb: like, Verdict: maybe}, seen(1, 0), seen(0, 0)}},
		"an unanswered view doubled":    {false, []call{{Verb: view, Verdict: maybe}, seen(0, 2)}},
		"a like after a delete":         {false, []call{{Verb: remove}, liked(0, 1)}},
		"a like that outlives a delete": {false, []call{liked(0, 1), {Verb: remove}, {Verb: create, Status: 201}, seen(1, 0)}},
		"an unflushed view lost":        {true, []call{viewed(1), viewed(2), lost, seen(0, 1)}},
		"a flushed view lost":           {false, []call{viewed(1), viewed(2), lost, seen(0, 0)}},
		"a view doubled by a loss":      {false, []call{viewed(1), viewed(2), lost, seen(0, 3)}},
	} {
		for i := range c.calls {
			c.calls[i].Began, c.calls[i].Ended = instant(2*i), instant(2*i+1)
		}
		assert.Equal(t, c.possible, porcupine.CheckOperations(model, operations(c.calls)), name)
	}
}
