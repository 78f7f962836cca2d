package model

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"
)

// MaxLookup is the most targets that one request may ask about.
const MaxLookup = 200

// Snapshot is a target as it stands at one moment. Its maps and slices may be
// shared, so whoever changes them must copy them first.
type Snapshot struct {
	Target
	// State is the strictest of the own states of the target and of those above it.
	State, OwnState State
	// Parent is the zero Target if there is none.
	Parent Target
	// Owner is a member, or empty. Tags is sorted.
	Owner string
	Tags  []string
	// CreatedAt is zero if it is not known.
	CreatedAt time.Time

	Views int64
	// Counts has each reaction's count by its name. It may lack those that are 0.
	Counts map[string]int64
	// Mine lists the reactions of the member who was asked about, by name.
	Mine []string
	// Spec is the target's kind, which says which reactions there are and who may see them.
	Spec *KindSpec

	// Key names the target in the tables of its reactions and rankings. It is never used again.
	Key int64
	// Version ties the target's row to its copy in Redis in buffered mode. It changes with each flush or edit.
	Version int64
}

// Has says whether the member who was asked about has the reaction.
func (s *Snapshot) Has(reaction string) bool { return slices.Contains(s.Mine, reaction) }

// Visible yields the count of each reaction that caller may see. s needs its Spec.
func (s *Snapshot) Visible(caller Caller) iter.Seq2[string, int64] {
	return s.Spec.Visible(s.Counts, caller)
}

// Score is the sum of each reaction's weight times its count. s needs its Spec.
func (s *Snapshot) Score() int64 { return s.Spec.Score(s.Counts) }

// Parts is a set of a target's parts. Buffered mode counts some of them in Redis, so a caller
// says which it needs, and does not depend on a store that has none of those. The state and the
// parent come with any part. In durable mode every snapshot is whole.
type Parts uint8

// The parts.
const (
	// LikesPart is the count of the reaction named like, and whether the member has it.
	LikesPart Parts = 1 << iota
	ViewsPart
	// OtherParts is the other reactions, the owner, the tags, the time of creation and the own state.
	OtherParts
	AllParts = LikesPart | ViewsPart | OtherParts
)

// Overlay replaces the likes, the views or both with those of other.
func (s *Snapshot) Overlay(other *Snapshot, parts Parts) {
	if parts&ViewsPart != 0 {
		s.Views = other.Views
	}
	if parts&LikesPart != 0 {
		counts := map[string]int64{}
		maps.Copy(counts, s.Counts)
		counts[Like] = other.Counts[Like]
		s.Counts, s.Mine = counts, WithName(s.Mine, Like, other.Has(Like))
	}
}

// WithName returns sorted names with name among them or not, as present says. It does not change names.
func WithName(names []string, name string, present bool) []string {
	i, found := slices.BinarySearch(names, name)
	switch {
	case found == present:
		return names
	case present:
		return slices.Insert(slices.Clip(names), i, name)
	}
	return slices.Concat(names[:i], names[i+1:])
}

// Lookup asks for a target and, unless Member is empty, that member's reactions to it.
type Lookup struct {
	Target
	Member string
	Needs  Parts
}

// Lookups asks for the same parts of each of targets on behalf of one member, who may be empty.
func Lookups(targets []Target, member string, needs Parts) []Lookup {
	lookups := make([]Lookup, len(targets))
	for i, target := range targets {
		lookups[i] = Lookup{Target: target, Member: member, Needs: needs}
	}
	return lookups
}

// ReadFunc answers each lookup, in order, with nil for a target that does not exist.
type ReadFunc func(context.Context, []Lookup) ([]*Snapshot, error)

// TargetsIn lists the targets of snapshots.
func TargetsIn(snapshots []*Snapshot) []Target {
	targets := make([]Target, len(snapshots))
	for i, s := range snapshots {
		targets[i] = s.Target
	}
	return targets
}
