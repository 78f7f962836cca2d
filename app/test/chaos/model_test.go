package chaos

import (
	"maps"
	"math/bits"

	"github.com/anishathalye/porcupine"
)

const (
	members = 4
	// maxClients is more than any client's number.
	maxClients = 64
)

// standing is one way that a target may stand.
type standing struct {
	// likes has a bit for each member who likes the target or votes it up, and downs for each who votes it down.
	likes, downs uint8
	state        moderation
}

// missing is a target that does not exist.
var missing = standing{}

// state is all that a target may be, given the calls so far. Keeping every
// possibility spares Porcupine a guess at each call that may have been applied.
type state struct {
	cases              map[standing]bool
	minViews, maxViews int
	// due is, for each client, the Place of the write that comes next.
	due [maxClients]uint8
	// lastSent is, for each member, when the latest of its acknowledged reactions so far was sent.
	// It follows from which calls have been made, whatever their order, so Equal leaves it out.
	lastSent [members]instant
}

var targetModel = porcupine.Model{
	Init: func() any { return state{cases: map[standing]bool{{state: open}: true}} },
	Step: func(before, input, _ any) (bool, any) {
		after := before.(state).step(input.(call))
		return len(after.cases) > 0, after
	},
	Equal: func(one, other any) bool {
		a, b := one.(state), other.(state)
		return a.minViews == b.minViews && a.maxViews == b.maxViews && a.due == b.due && maps.Equal(a.cases, b.cases)
	},
	DescribeOperation: func(input, _ any) string { return input.(call).String() },
}

func (s state) step(c call) state {
	if c.Verb == loss {
		return s.afterLoss(c)
	}
	// A write that got 504 takes effect before the member's next reaction, or never.
	if c.Status == 504 && (c.reacts() || c.Verb == view) && c.Ended < s.lastSent[c.Member] {
		return s
	}
	next := s
	if c.reacts() && c.acknowledged() && !c.StateOnly {
		next.lastSent[c.Member] = max(s.lastSent[c.Member], c.Began)
	}
	// A batch is not atomic, so other calls may come between its writes.
	if c.Batched && c.Verdict == answered && !c.StateOnly {
		if s.due[c.Client] != c.Place {
			return state{}
		}
		if next.due[c.Client] = 0; c.More {
			next.due[c.Client] = c.Place + 1
		}
	}

	next.cases = map[standing]bool{}
	for before := range s.cases {
		switch after, status := c.apply(before); {
		case c.StateOnly:
			if c.fitsState(before) {
				next.cases[before] = true
			}
		case c.Verdict == maybe:
			next.cases[before], next.cases[after] = true, true
		case c.fits(before, after, status):
			next.cases[after] = true
		}
	}
	if !c.StateOnly && !next.stepViews(c) {
		return state{}
	}
	return next
}

// stepViews follows c in the count of views, and says whether its reply fits.
func (s *state) stepViews(c call) bool {
	switch {
	case c.Verb == remove && c.Verdict == maybe:
		s.minViews = 0
	case c.Verb == view && c.Verdict == maybe:
		s.maxViews++
	case len(s.cases) == 1 && s.cases[missing]:
		s.minViews, s.maxViews = 0, 0
	case (c.Verb == view || c.Verb == read) && c.Status != 404:
		if c.Verb == view {
			s.minViews, s.maxViews = s.minViews+1, s.maxViews+1
		}
		if c.ViewCount < s.minViews || c.ViewCount > s.maxViews {
			return false
		}
		s.minViews, s.maxViews = c.ViewCount, c.ViewCount
	}
	return true
}

// afterLoss allows any likes. After a loss of durable writes it also allows any votes and any state.
func (s state) afterLoss(gap call) state {
	states, allDowns := map[moderation]bool{}, uint8(1)
	for before := range s.cases {
		states[before.state] = true
	}
	if gap.Durable {
		states, allDowns = map[moderation]bool{open: true, locked: true, hidden: true}, 1<<members
	}
	s.cases, s.minViews, s.maxViews = map[standing]bool{}, gap.ViewCount, s.maxViews+gap.Unchecked
	for state := range states {
		for likes := range uint8(1 << members) {
			for downs := range allDowns {
				s.cases[standing{likes &^ downs, downs, state}] = true
			}
		}
	}
	return s
}

// apply gives the target after c, and the status that c gets unless that is a plain success.
func (c call) apply(before standing) (after standing, status int) {
	after, bit := before, uint8(1)<<c.Member
	own, other := &after.likes, &after.downs
	if c.Down {
		own, other = other, own
	}
	if before == missing && (c.Verb == create || c.Verb == moderate || c.Verb == load) {
		after.state, status = open, 201
	}
	switch {
	case c.Verb == remove:
		after = missing
	case c.Verb == erase:
		*own, *other = *own&^bit, *other&^bit
	case c.Verb == load:
		*own, status = *own|bit, 0
	case c.Verb == moderate:
		after.state = c.To
	case after == missing || (c.Token && before.state == hidden):
		status = 404
	case c.Verb == unlike || (c.Verb == toggle && *own&bit != 0):
		*own &^= bit
	case (c.Verb != like && c.Verb != toggle) || *own&bit != 0:
	case before.state == locked:
		status = 409
	default:
		*own, *other = *own|bit, *other&^bit
	}
	return after, status
}

// fits says whether c's reply is the one for this change.
func (c call) fits(before, after standing, status int) bool {
	likes, downs, bit := bits.OnesCount8(after.likes), bits.OnesCount8(after.downs), uint8(1)<<c.Member
	changes := c.reacts()
	switch {
	case status != 0 || c.Status == 201 || c.Status >= 400:
		return c.Status == status
	case (c.State != "" && c.State != after.state) || (changes && c.Changed != (after != before)):
		return false
	case !changes && (c.Batched || (c.Verb != view && c.Verb != read && c.Verb != didLike)):
		return true
	case c.Batched && c.Down:
		return c.DownCount == downs
	case c.Batched:
		return c.LikeCount == likes
	}
	return c.LikeCount == likes && c.DownCount == downs && c.Liked == (after.likes&bit != 0) && c.Downed == (after.downs&bit != 0)
}

// fitsState says whether c's reply is possible in the target's state, whatever its likes are.
func (c call) fitsState(s standing) bool {
	switch unseen := c.Token && s.state == hidden; {
	case unseen || c.Status == 404:
		return unseen && c.Status == 404
	case c.Status == 409:
		return s.state == locked
	}
	return !c.added() || s.state != locked
}

// added says whether the reply is that of a new like.
func (c call) added() bool { return c.Changed && (c.Verb == like || c.Liked) }
