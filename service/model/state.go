package model

import (
	"context"
	"iter"
	"slices"
)

// MaxLookup is the most targets that one request may ask about.
const MaxLookup = 200

// State is a target as it stands at one moment. Its maps and slices may be
// shared, so whoever changes them must copy them first.
type State struct {
	ID string `db:"id"`
	// Likes counts the likes of a board or comment, and is 0 for other kinds.
	Likes int64 `db:"likes"`
	Views int64 `db:"views"`
	// Parent is a comment's board, or empty.
	Parent     string     `db:"parent"`
	Moderation Moderation `db:"moderation"`
	// Version ties the target's row to its copy in Redis, and changes with each flush or edit of
	// that copy. It is ordered by time, as repository/buffer/version.go describes. Only buffered
	// mode uses it.
	Version int64 `db:"row_version"`
	// Liked says whether the member who was asked about likes the board or comment.
	Liked bool `db:"liked"`

	// Details is nil unless it was asked for.
	*Details `db:"-"`
}

// Details is the rest of a State, which the routes of boards and comments do not show.
type Details struct {
	Labels
	// Counts has the other reactions by name. It may lack those that are 0.
	Counts map[string]int64
	// Mine lists the other reactions of the member who was asked about.
	Mine []string
	// KindsRevision is the revision of the kinds as of the read, by which package likes sets Spec.
	KindsRevision int64
	Spec          *KindSpec
}

// Count is the number of one reaction of a target of this kind. Only a like needs no Details.
func (s *State) Count(kind Kind, reaction string) int64 {
	if kind.IsLike(reaction) {
		return s.Likes
	}
	return s.Counts[reaction]
}

// Lookup asks for a target's State and, unless Member is empty, that member's reactions to it.
type Lookup struct {
	ID, Member string
	Detailed   bool
}

// Lookups asks about each of ids on behalf of one member, who may be empty.
func Lookups(ids []string, member string) []Lookup {
	lookups := make([]Lookup, len(ids))
	for i, id := range ids {
		lookups[i] = Lookup{ID: id, Member: member}
	}
	return lookups
}

// ReadFunc answers each lookup, in order, with nil for a target that does not exist.
type ReadFunc func(context.Context, Kind, []Lookup) ([]*State, error)

// Visible yields, by name, the count of each reaction that caller may see. s needs its Details.
func (s *State) Visible(caller Caller) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, r := range s.Spec.Reactions {
			if (caller.Backend || !r.Private) && !yield(r.Name, s.Count(s.Spec.Kind, r.Name)) {
				return
			}
		}
	}
}

// AllMine lists the member's reactions, with a like among them, by name. s needs its Details.
func (s *State) AllMine() []string {
	mine := append(make([]string, 0, len(s.Mine)+1), s.Mine...)
	if s.Liked {
		mine = append(mine, LikeName)
	}
	slices.Sort(mine)
	return mine
}
