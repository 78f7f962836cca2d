package model

import (
	"iter"
	"slices"
	"strings"
)

// Kind is a sort of target, such as "photo".
type Kind string

// The kinds that every site has from the start, each with the reaction Like.
const (
	Board   Kind = "board"
	Comment Kind = "comment"
)

// Like is the reaction of a kind that names no other.
const Like = "like"

// Views stands for a target's views where a reaction may be named, as in a ranking.
const Views = "views"

// The limits of the kinds.
const (
	MaxKinds = 100
	// MaxReactions is the most reactions of one kind that are in use, and MaxWithRetired the most in all.
	MaxReactions   = 32
	MaxWithRetired = 256
	MaxWeight      = 100
)

// The values of KindSpec.HotHours.
const (
	MinHotHours     = 1
	DefaultHotHours = 12.5
	MaxHotHours     = 8760
)

// BuiltInKinds lists the kinds that cannot be deleted. Clients' cursors hold positions in this list.
func BuiltInKinds() []Kind { return []Kind{Board, Comment} }

// BuiltIn says whether k is among BuiltInKinds.
func (k Kind) BuiltIn() bool { return k == Board || k == Comment }

// Bufferable is the parts of the kind's targets that buffered mode may count in Redis. All else is always durable.
func (k Kind) Bufferable() Parts {
	switch k {
	case Board:
		return LikesPart | ViewsPart
	case Comment:
		return LikesPart
	}
	return 0
}

// CheckKind fails unless name could be that of a kind.
func CheckKind(name string) error {
	if !spelledWith(name, "_") || name[0] < 'a' {
		return Invalidf("a kind's name is a lower-case letter and up to 31 more, digits or _, not %.40q", name)
	}
	return nil
}

// CheckReaction fails unless name could be that of a defined reaction or a group, which what says.
// The stores rely on such a name holding no comma or space.
func CheckReaction(what, name string) error {
	if !isReactionName(name) {
		return Invalidf("a %s's name is 1 to 32 lower-case letters, digits, _, + or -, and not views; %.40q is not", what, name)
	}
	return nil
}

func isReactionName(name string) bool { return spelledWith(name, "_+-") && name != Views }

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
	// Weight is its part in a target's score.
	Weight int64
	// OthersOnly keeps it from a target's owner. The API calls that "self":false.
	OthersOnly bool `db:"others_only"`
	// Guests lets guests make it.
	Guests bool
	// Retired refuses new ones.
	Retired bool
}

// DefaultWeight is the weight of a public reaction for which none is given.
func DefaultWeight(name string) int64 {
	switch name {
	case Like, "up":
		return 1
	case "dislike", "down":
		return -1
	}
	return 0
}

// KindSpec is a kind and its reactions. It is shared, and never changed.
type KindSpec struct {
	Kind Kind
	// Reactions is sorted by name.
	Reactions []Reaction
	// Emoji makes each emoji a reaction too.
	Emoji bool
	// HotHours is how much older a target is that needs ten times the score to be as hot.
	HotHours float64
	// Revision is that of the Kinds that it is part of.
	Revision int64
}

// Reaction finds one of the kind's reactions.
func (k *KindSpec) Reaction(name string) (Reaction, error) {
	for _, reaction := range k.Reactions {
		if reaction.Name == name {
			return reaction, nil
		}
	}
	if k.Emoji && IsEmoji(name) {
		return Reaction{Name: name}, nil
	}
	return Reaction{}, Refusef(ReactionNotFound, "the kind %s has no reaction %.40q", k.Kind, name)
}

// Score is the sum of each reaction's weight times its count.
func (k *KindSpec) Score(counts map[string]int64) (score int64) {
	for _, r := range k.Reactions {
		score += r.Weight * counts[r.Name]
	}
	return score
}

// Visible yields those of counts that caller may see: each defined reaction by name, and then the emoji that are in use.
func (k *KindSpec) Visible(counts map[string]int64, caller Caller) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, r := range k.Reactions {
			if (caller.Backend || !r.Private) && !yield(r.Name, counts[r.Name]) {
				return
			}
		}
		var emoji []string
		for name, count := range counts {
			if count > 0 && IsEmoji(name) {
				emoji = append(emoji, name)
			}
		}
		slices.Sort(emoji)
		for _, name := range emoji {
			if !yield(name, counts[name]) {
				return
			}
		}
	}
}

// Rivals yields the other reactions of the named one's group, which adding it takes away.
func (k *KindSpec) Rivals(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		r, _ := k.Reaction(name) // An unknown reaction has no group.
		for _, other := range k.Reactions {
			if r.Group != "" && other.Group == r.Group && other.Name != name && !yield(other.Name) {
				return
			}
		}
	}
}

// Kinds is every kind at one moment. It is shared, and never changed.
type Kinds struct {
	// Revision differs between any two states of the kinds.
	Revision int64
	Specs    map[Kind]*KindSpec
}

// Find gives a kind, and checks that it has the reaction unless that is empty.
func (k *Kinds) Find(kind Kind, reaction string) (spec *KindSpec, err error) {
	if spec = k.Specs[kind]; spec == nil {
		return nil, Refusef(KindNotFound, "there is no kind %q; PUT /kinds/%[1]s creates it", kind)
	}
	if reaction != "" {
		_, err = spec.Reaction(reaction)
	}
	return spec, err
}
