package targets

import (
	"cmp"
	"context"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// place is where a target stands in its chain of parents.
type place struct {
	// depth is 1 for a target without a parent.
	depth int
	state model.State
}

// Rearrange stores rows, which are sealed and claimed, and have been given other parents or own states. It then works
// out the state of each of them, and of all below them. It fails if a parent is missing, or a chain is too long or a circle.
func (e *Edit) Rearrange(ctx context.Context, rows []*model.Snapshot) error {
	if err := e.Update(ctx, rows); err != nil {
		return err
	}
	places, err := e.placesOfParents(ctx, rows, 1)
	if err != nil {
		return err
	}
	return e.inherit(ctx, rows, places)
}

// placesOfParents pins all targets above rows, and gives the place of each parent. below is
// how many targets each chain is known to have from rows down.
func (e *Edit) placesOfParents(ctx context.Context, rows []*model.Snapshot, below int) (map[model.Target]place, error) {
	var parents []model.Target
	for _, row := range rows {
		switch {
		case row.Parent.IsZero():
		case below == model.MaxChain:
			return nil, errChain
		default:
			parents = append(parents, row.Parent)
		}
	}
	if len(parents) == 0 {
		return nil, nil
	}
	// This goes up the chain, and a new state goes down it. If this waited, it would keep pins that the other needs.
	locked, err := e.Lock(ctx, parents, postgres.TryPin)
	if err != nil {
		return nil, err
	}
	// This is a second statement so that it sees a change which committed during the first one.
	pinned, err := e.Read(ctx, model.Lookups(parents, "", model.AllParts))
	if err != nil {
		return nil, err
	}
	if missing := slices.Index(pinned, nil); missing >= 0 {
		return nil, model.NotFoundError{Target: parents[missing]}
	}
	if len(locked) < len(placesOf(pinned, nil)) {
		return nil, model.ErrBusy
	}
	above, err := e.placesOfParents(ctx, pinned, below+1)
	return placesOf(pinned, above), err
}

// inherit gives rows, which are sealed, the states that follow from their parents' places, and goes on below them.
// It locks every child, also one that it leaves as it is. That child might otherwise be reopened meanwhile by an
// edit that has seen the parent's earlier state.
func (e *Edit) inherit(ctx context.Context, rows []*model.Snapshot, above map[model.Target]place) error {
	places := placesOf(rows, above)
	var changed []*model.Snapshot
	for _, row := range rows {
		if places[row.Target].depth > model.MaxChain {
			return errChain
		}
		if places[row.Target].state != row.State {
			changed = append(changed, row)
		}
	}
	if err := e.Claim(ctx, changed); err != nil {
		return err
	}
	for _, row := range changed {
		row.State = places[row.Target].state
	}
	if err := e.Update(ctx, changed); err != nil {
		return err
	}
	for children, err := range e.Children(ctx, model.TargetsIn(rows)) {
		if err == nil {
			err = e.inherit(ctx, children, places)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placesOf gives the place of each of rows, from the places of their parents.
func placesOf(rows []*model.Snapshot, above map[model.Target]place) map[model.Target]place {
	places := make(map[model.Target]place, len(rows))
	for _, row := range rows {
		parent := above[row.Parent]
		places[row.Target] = place{depth: parent.depth + 1, state: row.OwnState.Stricter(parent.state)}
	}
	return places
}

// CheckAdoption fails unless all children of from could be given the parent into.
func (e *Edit) CheckAdoption(ctx context.Context, from model.Target, into *model.Snapshot) error {
	depth := 1
	for above := into.Parent; !above.IsZero(); depth++ {
		found, err := e.Read(ctx, model.Lookups([]model.Target{above}, "", model.AllParts))
		if err != nil || found[0] == nil {
			return cmp.Or(err, model.ErrBusy) // It is being deleted.
		}
		if above == from || depth == model.MaxChain {
			return errChain
		}
		above = found[0].Parent
	}
	if depth == 1 {
		return nil // The children are no further down than before.
	}
	tooDeep, err := e.HasBelow(ctx, from, model.MaxChain-depth+1)
	if err == nil && tooDeep {
		return errChain
	}
	return err
}

var errChain = model.Refusef(model.ParentConflict,
	"a chain of parents may have at most %d targets and no circle, and this change would break that rule", model.MaxChain)
