package model

import (
	"cmp"
	"slices"
	"strings"
)

// Target names one thing of a kind.
type Target struct {
	Kind Kind
	ID   string
}

func (t Target) String() string { return string(t.Kind) + ":" + t.ID }

// ParseTarget reads a target as it is written in parameters and bodies: photo:5.
func ParseTarget(text string) (Target, error) {
	kind, id, found := strings.Cut(text, ":")
	if !found {
		return Target{}, Invalidf("a target is a kind, a colon and an id, such as photo:5, not %.80q", text)
	}
	return Target{Kind: Kind(kind), ID: id}, cmp.Or(CheckKind(kind), CheckID(kind, id))
}

// IDsByKind groups the ids of targets.
func IDsByKind(targets []Target) map[Kind][]string {
	ids := map[Kind][]string{}
	for _, target := range targets {
		ids[target.Kind] = append(ids[target.Kind], target.ID)
	}
	return ids
}

// Moderation is what the API calls a target's state.
type Moderation string

const (
	// Open is the default.
	Open Moderation = "open"
	// Locked refuses new reactions.
	Locked Moderation = "locked"
	// Hidden makes the target exist only for callers with the API key.
	Hidden Moderation = "hidden"
)

// ParseModeration reads the name of a state.
func ParseModeration(text string) (Moderation, error) {
	if m := Moderation(text); m == Open || m == Locked || m == Hidden {
		return m, nil
	}
	return "", Invalidf("state must be open, locked or hidden, not %.40q", text)
}

// MaxTags is the most tags that a target may have.
const MaxTags = 16

// Labels is what the application says about a target.
type Labels struct {
	// Owner is a member, or empty.
	Owner string `json:"owner"`
	// Tags is sorted.
	Tags []string `json:"tags"`
}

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
