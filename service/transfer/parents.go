package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/table"
)

// parentPage is how many parents are looked up in the store at once.
const parentPage = 1000

// ancestor is a target above one of a table's rows.
type ancestor struct {
	// line is that of a row below it.
	line int
	// parent is the one that it will have after the import.
	parent          model.Target
	exists, settled bool
}

// checkParents fails unless each parent that the table names is in the table or the store, and no chain would be too
// long or a circle. It keeps the different parents in memory.
func (t *Table) checkParents(ctx context.Context, store *postgres.Targets) error {
	if !t.NamesKinds() || t.kind.reactions || t.kind.guests {
		return nil // A table of comments creates the boards that it names.
	}
	above := map[model.Target]*ancestor{}
	for e, err := range t.entries() {
		if err != nil {
			return err
		}
		if !e.parent.IsZero() && above[e.parent] == nil {
			above[e.parent] = &ancestor{line: e.line}
		}
	}
	// Each round finds the parents of those that the round before has found.
	for round, news := 0, len(above) > 0; news && round < model.MaxChain; round++ {
		if err := cmp.Or(t.findInTable(above), findInStore(ctx, store, above)); err != nil {
			return err
		}
		news = false
		for _, a := range slices.Collect(maps.Values(above)) {
			if !a.parent.IsZero() && above[a.parent] == nil {
				above[a.parent], news = &ancestor{line: a.line}, true
			}
		}
	}
	return faultsAmong(above)
}

func (t *Table) findInTable(above map[model.Target]*ancestor) error {
	for e, err := range t.entries() {
		if err != nil {
			return err
		}
		if a := above[e.target()]; a != nil && !a.settled {
			a.exists, a.parent, a.settled = true, e.parent, !e.parent.IsZero()
		}
	}
	return nil
}

func findInStore(ctx context.Context, store *postgres.Targets, above map[model.Target]*ancestor) error {
	unsettled := slices.DeleteFunc(slices.Collect(maps.Keys(above)), func(target model.Target) bool { return above[target].settled })
	for some := range slices.Chunk(unsettled, parentPage) {
		found, _, err := store.Read(ctx, model.Lookups(some, "", model.AllParts))
		if err != nil {
			return err
		}
		for i, row := range found {
			a := above[some[i]]
			if a.settled = true; row != nil {
				a.exists, a.parent = true, row.Parent
			}
		}
	}
	return nil
}

func faultsAmong(above map[model.Target]*ancestor) error {
	var faults []error
	for _, target := range slices.SortedFunc(maps.Keys(above), func(a, b model.Target) int { return cmp.Compare(above[a].line, above[b].line) }) {
		chain := 1 // It has a child.
		for a := above[target]; a != nil && chain <= model.MaxChain; a = above[a.parent] {
			chain++
		}
		var err error
		switch {
		case chain > model.MaxChain:
			err = fmt.Errorf("parent: below %s, a chain would have over %d targets, or be a circle", target, model.MaxChain)
		case above[target].settled && !above[target].exists:
			err = fmt.Errorf("parent: %s is neither stored nor in this file; import it first", target)
		}
		if err != nil && len(faults) < maxFaults {
			faults = append(faults, table.LineError{Line: above[target].line, Err: err})
		}
	}
	return errors.Join(faults...)
}
