package live

import (
	"sync"

	"github.com/likelock/likelock/service/model"
)

// Update is a target as one read found it. Every watch of the target shares it.
type Update struct {
	model.Target
	// State is nil if the target does not exist. Its Liked is always false,
	// because all watches share this value.
	State *model.State

	encodeOnce sync.Once
	encoded    []byte
}

// Encoded calls encode for the first watch that asks, and gives the others the same bytes.
func (u *Update) Encoded(encode func(*Update) []byte) []byte {
	u.encodeOnce.Do(func() { u.encoded = encode(u) })
	return u.encoded
}

// sameCounts says whether a reader would see no difference. It ignores the
// version, which a flush changes. No other code in this package looks into a State.
func sameCounts(a, b *model.State) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Likes == b.Likes && a.Views == b.Views && a.Parent == b.Parent
}

// detached copies a state that is kept for long. The original may be an element
// of a whole read's results, and would keep all of those in memory.
func detached(state *model.State) *model.State {
	if state == nil {
		return nil
	}
	return new(*state)
}
