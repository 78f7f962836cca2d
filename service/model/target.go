package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Target names one thing of a kind.
type Target struct {
	Kind Kind
	ID   string
}

func (t Target) String() string { return string(t.Kind) + ":" + t.ID }

// IsZero says that t names nothing.
func (t Target) IsZero() bool { return t.ID == "" }

// Compare orders targets by kind and id, which is the order in which their rows are locked.
func (t Target) Compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Kind, other.Kind), cmp.Compare(t.ID, other.ID))
}

// ParseTarget reads a target as it is written in parameters and bodies: photo:5.
func ParseTarget(text string) (Target, error) {
	kind, id, found := strings.Cut(text, ":")
	if !found {
		return Target{}, Invalidf("a target is a kind, a colon and an id, such as photo:5, not %.80q", text)
	}
	return Target{Kind: Kind(kind), ID: id}, cmp.Or(CheckKind(kind), CheckID(kind, id))
}

// Targets names each of ids.
func (k Kind) Targets(ids []string) []Target {
	targets := make([]Target, len(ids))
	for i, id := range ids {
		targets[i] = Target{Kind: k, ID: id}
	}
	return targets
}

// MaxChain is the most targets in a chain of parents, with the lowest child.
const MaxChain = 4

// State says what may be done with a target.
type State string

const (
	// Open is the default.
	Open State = "open"
	// Locked refuses new reactions.
	Locked State = "locked"
	// Hidden makes the target exist only for callers with the API key.
	Hidden State = "hidden"
)

// ParseState reads the name of a state.
func ParseState(text string) (State, error) {
	if s := State(text); s == Open || s == Locked || s == Hidden {
		return s, nil
	}
	return "", Invalidf("state must be open, locked or hidden, not %.40q", text)
}

// Stricter is the stricter of two states. An empty one counts as open.
func (s State) Stricter(other State) State {
	switch {
	case s == Hidden || other == Hidden:
		return Hidden
	case s == Locked || other == Locked:
		return Locked
	}
	return Open
}

// MaxTags is the most tags that a target may have.
const MaxTags = 16

// CleanTags checks tags, and gives them sorted and without repeats.
func CleanTags(tags []string) ([]string, error) {
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	if len(tags) > MaxTags {
		return nil, Invalidf("a target may have at most %d tags, not %d", MaxTags, len(tags))
	}
	for _, tag := range tags {
		if err := CheckID("tag", tag); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// Patch is what to set on a target. A nil field stays as it is.
type Patch struct {
	// Parent is the zero Target for none, and Owner is empty for none.
	Parent *Target
	Owner  *string
	// Tags is as CleanTags gives them.
	Tags  *[]string
	State *State
	// CreatedAt is zero for none.
	CreatedAt *time.Time
}

// Apply sets the patch's fields in s, and says whether that changed any.
func (p Patch) Apply(s *Snapshot) (changed bool) {
	before := *s
	s.Parent = *cmp.Or(p.Parent, &s.Parent)
	s.Owner = *cmp.Or(p.Owner, &s.Owner)
	s.Tags = *cmp.Or(p.Tags, &s.Tags)
	s.OwnState = *cmp.Or(p.State, &s.OwnState)
	s.CreatedAt = cmp.Or(p.CreatedAt, &s.CreatedAt).Truncate(time.Microsecond) // PostgreSQL stores no more.
	return s.Parent != before.Parent || s.Owner != before.Owner || s.OwnState != before.OwnState ||
		!slices.Equal(s.Tags, before.Tags) || !s.CreatedAt.Equal(before.CreatedAt)
}
