package apptest

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"
)

// Change is one item of the change feed.
type Change struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Cause     string    `json:"cause"`
	At        time.Time `json:"at"`
	Kind      string    `json:"kind"`
	TargetID  string    `json:"target_id"`
	Owner     string    `json:"owner"`
	Reaction  string    `json:"reaction"`
	Private   bool      `json:"private"`
	Member    string    `json:"member_id"`
	ReactedAt time.Time `json:"reacted_at"`
	Count     int       `json:"count"`
	Notify    bool      `json:"notify"`
}

// Changes reads the change feed from a cursor to its present end, and gives the cursor there.
func (c Client) Changes(after string) (changes []Change, next string) {
	c.tb.Helper()
	for {
		page := JSON[Page[Change]](c.Get("/api/v1/changes?limit=1000&after=" + url.QueryEscape(after)))
		if changes, after = append(changes, page.Items...), page.NextCursor; len(page.Items) == 0 {
			return changes, after
		}
	}
}

// Replay is the reactions that a reader of the feed has worked out: for each target and reaction, its members.
type Replay map[Target]map[string]map[string]bool

// Apply takes the next change. It fails if that does not follow from those before.
func (r Replay) Apply(c Change) error {
	target := Target{Kind: c.Kind, ID: c.TargetID}
	if c.Type == "target_deleted" {
		delete(r, target)
		return nil
	}
	if r[target] == nil {
		r[target] = map[string]map[string]bool{}
	}
	if r[target][c.Reaction] == nil {
		r[target][c.Reaction] = map[string]bool{}
	}
	switch members := r[target][c.Reaction]; {
	case c.Type == "reaction_added" && !members[c.Member]:
		members[c.Member] = true
	case c.Type == "reaction_removed" && members[c.Member]:
		delete(members, c.Member)
	default:
		return fmt.Errorf("a change is repeated, out of order, or follows one that is missing: %+v", c)
	}
	return nil
}

// Members gives who has a reaction, sorted.
func (r Replay) Members(kind, id, reaction string) []string {
	return slices.Sorted(maps.Keys(r[Target{Kind: kind, ID: id}][reaction]))
}

// Lines gives each reaction as its kind, target, name and member.
func (r Replay) Lines() (lines []string) {
	for target, reactions := range r {
		for name, members := range reactions {
			for member := range members {
				lines = append(lines, target.Kind+" "+target.ID+" "+name+" "+member)
			}
		}
	}
	return lines
}
