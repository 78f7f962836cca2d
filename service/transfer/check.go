package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/table"
)

// use is a kind that a table names, with one of its reactions or none.
type use struct {
	kind     model.Kind
	reaction string
}

// anyEmoji stands for every emoji in a use, since a kind takes all of them or none.
const anyEmoji = ":emoji:"

// NamesKinds says whether the table's rows name their kinds, so that CheckKinds applies.
func (t *Table) NamesKinds() bool { return t.kind.target == "" }

// noteUse records what e needs of the store.
func (t *Table) noteUse(e entry) error {
	u := use{kind: e.kind}
	if t.kind.reactions || t.kind.guests {
		u.reaction = e.name
	}
	if model.IsEmoji(u.reaction) {
		u.reaction = anyEmoji
	}
	if _, known := t.uses[u]; known {
		return nil
	}
	if len(t.uses) == model.MaxKinds*model.MaxReactions {
		return table.LineError{Line: e.line, Err: errors.New("the file names more kinds and reactions than a store can have; is a column mixed up?")}
	}
	t.uses[u] = e.line
	return nil
}

// CheckKinds fails unless all of the table's kinds and reactions are stored, and
// the times decide between each member's reactions of one group. It logs the first few that are superseded.
func (t *Table) CheckKinds(stored *model.Kinds, log *slog.Logger) error {
	t.groups, t.superseded = map[use]string{}, 0
	var faults []error
	for _, u := range slices.SortedFunc(maps.Keys(t.uses), func(a, b use) int { return cmp.Compare(t.uses[a], t.uses[b]) }) {
		group, err := u.group(stored)
		if err != nil && len(faults) < maxFaults {
			faults = append(faults, table.LineError{Line: t.uses[u], Err: err})
		} else if group != "" {
			t.groups[u] = group
		}
	}
	if len(faults) > 0 || len(t.groups) == 0 || t.kind.guests {
		return errors.Join(faults...)
	}
	return t.eachStanding(func(entry) error { return nil }, func(loser, winner entry) {
		if t.superseded++; t.superseded <= maxFaults {
			log.Warn(fmt.Sprintf("line %d: %s of member %q on %s %q is superseded by their later %s in line %d",
				loser.line, loser.name, loser.text, loser.kind, loser.id, winner.name, winner.line))
		}
	})
}

// group finds the group of u's reaction, and fails if the store lacks u.
func (u use) group(stored *model.Kinds) (string, error) {
	spec := stored.Specs[u.kind]
	if spec != nil {
		if reaction, err := spec.Reaction(u.reaction); err == nil || u.reaction == "" {
			return reaction.Group, nil
		}
	}
	advice := fmt.Sprintf(`define it with PUT /api/v1/kinds/%s and a body such as {"reactions":{%q:{}}}`, u.kind, cmp.Or(u.reaction, model.Like))
	if u.reaction == anyEmoji && spec != nil {
		return "", fmt.Errorf(`the kind %s takes no emoji; allow them with PUT /api/v1/kinds/%[1]s and the body {"emoji":true}`, u.kind)
	} else if u.reaction == anyEmoji {
		advice = fmt.Sprintf(`define it with PUT /api/v1/kinds/%s and the body {"emoji":true}`, u.kind)
	}
	if spec == nil {
		return "", fmt.Errorf("there is no kind %s; %s", u.kind, advice)
	}
	return "", fmt.Errorf("the kind %s has no reaction %s; %s", u.kind, u.reaction, advice)
}

// eachStanding calls keep with each entry in the order of their targets, except
// those that a later reaction of their group supersedes. Those go to drop.
func (t *Table) eachStanding(keep func(entry) error, drop func(loser, winner entry)) error {
	// grouped has the reactions with a group that one member gave to one target.
	var grouped []entry
	for e, err := range t.entries() {
		if err == nil && len(grouped) > 0 && (!e.sameTarget(grouped[0]) || e.text != grouped[0].text) {
			err, grouped = keepLatest(grouped, keep, drop), grouped[:0]
		}
		if err != nil {
			return err
		}
		if e.group = t.groups[use{e.kind, e.name}]; e.group != "" {
			grouped = append(grouped, e)
		} else if err := keep(e); err != nil {
			return err
		}
	}
	return keepLatest(grouped, keep, drop)
}

func keepLatest(grouped []entry, keep func(entry) error, drop func(loser, winner entry)) error {
	slices.SortFunc(grouped, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(b.latest, a.latest), cmp.Compare(a.line, b.line))
	})
	var winner entry
	for _, e := range grouped {
		switch {
		case e.group != winner.group:
			winner = e
			if err := keep(e); err != nil {
				return err
			}
		case winner.latest == lastRank || winner.latest == e.latest:
			return table.LineError{Line: e.line, Err: fmt.Errorf(
				"member %q gives %s %q %s here and %s in line %d, but may have only one reaction of the group %s; remove a row, or give each a reacted_at that says which is later",
				e.text, e.kind, e.id, e.name, winner.name, winner.line, e.group)}
		default:
			drop(e, winner)
		}
	}
	return nil
}
