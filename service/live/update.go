package live

import (
	"maps"
	"slices"
	"sync"

	"github.com/likelock/likelock/service/model"
)

// Subject is a target, and how much of it a watch follows.
type Subject struct {
	model.Target
	// Detailed asks for the state and every reaction. Otherwise the subject is
	// what the routes of boards and comments show, which Redis alone may have.
	Detailed bool
}

// audiences has one caller of each sort that sees targets differently.
var audiences = [...]model.Caller{{}, {Backend: true}}

// Update is a subject as one read found it. Every watch of one audience shares it.
type Update struct {
	Subject
	// Audience is who may see the update. It never has a member.
	Audience model.Caller
	// State is nil if the target does not exist for the audience. It may hold
	// private counts and labels, which whoever encodes it must leave out.
	State *model.Snapshot

	encodeOnce sync.Once
	encoded    []byte
}

// Encoded calls encode for the first watch that asks, and gives the others the same bytes.
func (u *Update) Encoded(encode func(*Update) []byte) []byte {
	u.encodeOnce.Do(func() { u.encoded = encode(u) })
	return u.encoded
}

// next gives the update for a later read of u's subject, or u itself if the audience would see no difference.
func (u *Update) next(state *model.Snapshot) *Update {
	if state != nil && !u.Audience.Sees(state.State) {
		state = nil
	}
	if u.shows(state) {
		return u
	}
	if state != nil {
		// The original may be an element of a whole read's results, and would keep all of those in memory.
		state = new(*state)
	}
	return &Update{Subject: u.Subject, Audience: u.Audience, State: state}
}

// shows says whether other looks the same as u to the audience. It must compare
// nothing that the audience cannot see, since an event itself tells of a change.
func (u *Update) shows(other *model.Snapshot) bool {
	a, b := u.State, other
	switch {
	case a == b || a == nil || b == nil:
		return a == b
	case !u.Detailed && u.Kind.Bufferable()&model.ViewsPart == 0: // Such an event shows the parent in place of the views.
		return a.Counts[model.Like] == b.Counts[model.Like] && a.Parent == b.Parent
	case !u.Detailed:
		return a.Counts[model.Like] == b.Counts[model.Like] && a.Views == b.Views
	case a.Views != b.Views || a.State != b.State || a.Parent != b.Parent || !a.CreatedAt.Equal(b.CreatedAt):
		return false
	case u.Audience.Backend && (a.OwnState != b.OwnState || a.Owner != b.Owner || !slices.Equal(a.Tags, b.Tags)):
		return false
	case a.Spec == b.Spec && maps.Equal(a.Counts, b.Counts):
		return true // This is the common case, and needs no allocation.
	}
	return a.Score() == b.Score() && maps.Equal(maps.Collect(a.Visible(u.Audience)), maps.Collect(b.Visible(u.Audience)))
}
