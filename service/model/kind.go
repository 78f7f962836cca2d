package model

import "strings"

// Kind is a sort of target, such as "photo".
type Kind string

// The built-in kinds. They and their likes have tables and routes of their own,
// and only their likes and a board's views can be buffered.
const (
	Board   Kind = "board"
	Comment Kind = "comment"
)

// LikeName is the reaction that the built-in kinds have from the start.
const LikeName = "like"

// The most kinds, and the most reactions of one kind.
const (
	MaxKinds     = 100
	MaxReactions = 32
)

// BuiltInKinds lists the built-in kinds in the order in which a transaction locks their rows.
func BuiltInKinds() []Kind { return []Kind{Board, Comment} }

// BuiltIn says whether k is Board or Comment.
func (k Kind) BuiltIn() bool { return k == Board || k == Comment }

// IsLike says whether reaction is the like of a built-in kind. The code calls
// only that a like. All else is an "other reaction", even if it is named like.
func (k Kind) IsLike(reaction string) bool { return reaction == LikeName && k.BuiltIn() }

// CheckKind fails unless name could be that of a kind.
func CheckKind(name string) error {
	if !spelledWith(name, "_") || name[0] < 'a' {
		return Invalidf("a kind's name is a lower-case letter and up to 31 more, digits or _, not %.40q", name)
	}
	return nil
}

// CheckReaction fails unless name could be that of a reaction or a group, which what says.
func CheckReaction(what, name string) error {
	if !spelledWith(name, "_+-") || name == string(ByViews) {
		return Invalidf("a %s's name is 1 to 32 lower-case letters, digits, _, + or -, and not views; %.40q is not", what, name)
	}
	return nil
}

// spelledWith says whether name is 1 to 32 lower-case letters, digits and characters of extra.
func spelledWith(name, extra string) bool {
	return name != "" && len(name) <= 32 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

// Reaction is one way to react to the targets of a kind.
type Reaction struct {
	Name string
	// Group, unless empty, names reactions of which a member has at most one on a target.
	Group string
	// Private keeps the count from callers without the API key.
	Private bool
}

// KindSpec is a kind and its reactions. It is shared, and never changed.
type KindSpec struct {
	Kind Kind
	// Reactions is sorted by name.
	Reactions []Reaction
	// Revision names the state of all kinds that this was read from.
	Revision int64
}

// Reaction finds one of the kind's reactions.
func (k *KindSpec) Reaction(name string) (Reaction, error) {
	for _, reaction := range k.Reactions {
		if reaction.Name == name {
			return reaction, nil
		}
	}
	return Reaction{}, Refusef(ReactionNotFound, "the kind %s has no reaction %.40q", k.Kind, name)
}

// Replaces lists the other reactions of r's group, which adding r takes away.
func (k *KindSpec) Replaces(r Reaction) (names []string) {
	for _, other := range k.Reactions {
		if r.Group != "" && other.Group == r.Group && other.Name != r.Name {
			names = append(names, other.Name)
		}
	}
	return names
}
