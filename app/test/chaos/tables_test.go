package chaos

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func targetPath(target apptest.Target) string {
	return "/api/v1/targets/" + target.Kind + "/" + target.ID
}

// put sends a PUT of a target until it succeeds.
func (w *world) put(target apptest.Target, body any) apptest.Target {
	w.await(fmt.Sprint("a PUT of ", target), func() bool { return w.servers[0].Do("PUT", targetPath(target), body).Status/100 == 2 })
	return target
}

// given is one reaction. At is zero for the present.
type given struct {
	apptest.Target
	Reaction, Member string
	At               time.Time
}

// String spells it as apptest.Replay does.
func (g given) String() string {
	return strings.Join([]string{g.Kind, g.ID, g.Reaction, g.Member}, " ")
}

// give makes reactions in batches, all of which must succeed.
func (w *world) give(all []given) {
	for some := range slices.Chunk(all, 500) {
		var writes []map[string]any
		for _, g := range some {
			write := map[string]any{"action": "react", "target": g.Kind + ":" + g.ID, "reaction": g.Reaction, "member_id": g.Member}
			if !g.At.IsZero() {
				write["at"] = g.At
			}
			writes = append(writes, write)
		}
		w.await("a batch of reactions to be made", func() bool {
			reply := w.servers[0].Do("POST", "/api/v1/batch", map[string]any{"writes": writes})
			return strings.Count(string(reply.Body), `"status":200`) == len(some)
		})
	}
}

// storedUnder gives the reactions to the targets whose ids start with prefix.
func (w *world) storedUnder(prefix string) (all []given) {
	require.NoError(w.t, w.db.Select(&all, `
		SELECT kind, target_id AS id, reaction, member_id AS member, reacted_at AS at FROM likelock.reactions
		WHERE starts_with(target_id, $1)`, prefix))
	return all
}

// checkCounts holds the counts of those targets against their reactions, at one moment.
func (w *world) checkCounts(prefix string) error {
	var wrong []string
	require.NoError(w.t, w.db.Select(&wrong, `
		SELECT concat(kind, ' ', id, ' counts ', counts, ', and has ', actual) FROM likelock.stored_targets, LATERAL (
			SELECT coalesce(jsonb_object_agg(reaction, n), '{}') AS actual
			FROM (SELECT reaction, count(*) AS n FROM likelock.stored_reactions WHERE target = key GROUP BY 1) AS tallies) AS tallied
		WHERE starts_with(id, $1) AND counts <> actual LIMIT 1`, prefix))
	if len(wrong) > 0 {
		return fmt.Errorf("%w: a count is wrong: %s", errBroken, wrong[0])
	}
	return nil
}

// checkTables is checkCounts, and then waits until the feed's reader has exactly the reactions of those targets.
func (w *world) checkTables(prefix string) error {
	if err := w.checkCounts(prefix); err != nil {
		return err
	}
	return settles(func() error {
		balance := map[string]int{}
		for _, g := range w.storedUnder(prefix) {
			balance[g.String()]++
		}
		w.feed.mu.Lock()
		defer w.feed.mu.Unlock()
		if w.feed.err != nil {
			return fmt.Errorf("%w: the feed is wrong: %w", errBroken, w.feed.err)
		}
		for _, line := range w.feed.replayed.Lines() {
			if strings.HasPrefix(strings.Fields(line)[1], prefix) {
				balance[line]--
			}
		}
		for line, n := range balance {
			if n != 0 {
				return fmt.Errorf("%w: the feed is wrong: it and PostgreSQL differ in %s", errBroken, line)
			}
		}
		return nil
	})
}

// settles repeats a check until it passes, or until flushes and the feed's reader must have caught up.
func settles(check func() error) error {
	for deadline := time.Now().Add(settleLimit); ; time.Sleep(100 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
