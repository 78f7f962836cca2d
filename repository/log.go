package repository

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Log is whole lines from a target's log in Redis. See Cache for the format.
type Log string

// changes folds the log into what it removes and what it then adds. A member
// who unliked and liked again is in both, so that the like gets its new time.
func (l Log) changes(id string) (removed, added *Change, err error) {
	removed, added = &Change{ID: id}, &Change{ID: id}
	var (
		unliked  map[string]bool
		position map[string]int // of each member's latest like, once there is an unlike to cancel one
	)
	if strings.Contains(string(l), "\n-") {
		position = map[string]int{}
	}
	for line := range strings.Lines(string(l)) {
		text := strings.TrimSuffix(line[1:], "\n")
		number, member, _ := strings.Cut(text, " ")
		n, numberErr := strconv.ParseInt(number, 10, 64)
		switch {
		case line[0] == '=' && numberErr == nil:
			added.Views += n
		case line[0] == '+' && numberErr == nil && member != "":
			if position != nil {
				position[member] = len(added.Members)
			}
			added.Members = append(added.Members, MemberChange{ID: member, Effect: Like, At: time.UnixMicro(n)})
		case line[0] == '-' && text != "":
			if at, ok := position[text]; ok {
				added.Members[at].Effect = Keep
			}
			if unliked == nil {
				unliked = map[string]bool{}
			}
			if !unliked[text] {
				unliked[text] = true
				removed.Members = append(removed.Members, MemberChange{ID: text, Effect: Unlike})
			}
		default:
			return nil, nil, fmt.Errorf("the log of %q in Redis is damaged: line %.40q", id, line)
		}
	}
	return removed, added, nil
}

// Replay applies logs, by id, to targets whose rows are locked, and gives them
// version. Counts move by the likes that really changed.
func (tx *Tx) Replay(ctx context.Context, kind Kind, logs map[string]Log, version int64) error {
	var removals, additions []*Change
	for id, log := range logs {
		removed, added, err := log.changes(id)
		if err != nil {
			return err
		}
		if len(removed.Members) > 0 {
			removals = append(removals, removed)
		}
		additions = append(additions, added)
	}
	for _, changes := range [][]*Change{removals, additions} {
		if len(changes) == 0 {
			continue
		}
		if err := (batch{kind, tx.epoch, version, changes}).write(ctx, tx.conn, ""); err != nil {
			return err
		}
	}
	return nil
}
