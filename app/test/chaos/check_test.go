package chaos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	// searchLimit is how long Porcupine may look for an order.
	searchLimit = 30 * time.Second
	// settleLimit is how long PostgreSQL may take to agree with the servers.
	settleLimit = 15 * time.Second
)

// errBroken marks proof that a promise was broken, as opposed to a check that came to no end.
var errBroken = errors.New("a promise is broken")

// stored is a target as PostgreSQL has it.
type stored struct {
	Likes   int            `db:"likes"`
	Views   int            `db:"views"`
	Members pq.StringArray `db:"members"`
	// Downs and Downers are for the vote down what Likes and Members are for a like or the vote up.
	Downs   int            `db:"downs"`
	Downers pq.StringArray `db:"downers"`
	State   moderation     `db:"state"`
}

func (w *world) stored(target apptest.Target) (s stored) {
	if target.Kind == votedKind {
		require.NoError(w.t, w.db.Get(&s, `
			WITH counts AS (SELECT * FROM likelock.reaction_counts WHERE kind = $1 AND target_id = $2),
				votes AS (SELECT * FROM likelock.reactions WHERE kind = $1 AND target_id = $2)
			SELECT view_count AS views, state,
				(SELECT count FROM counts WHERE reaction = 'up') AS likes,
				(SELECT count FROM counts WHERE reaction = 'down') AS downs,
				ARRAY(SELECT member_id FROM votes WHERE reaction = 'up' ORDER BY 1) AS members,
				ARRAY(SELECT member_id FROM votes WHERE reaction = 'down' ORDER BY 1) AS downers
			FROM likelock.targets WHERE kind = $1 AND id = $2`, target.Kind, target.ID))
		return s
	}
	views := map[string]string{"board": "view_count", "comment": "0"}[target.Kind]
	require.NoError(w.t, w.db.Get(&s, strings.ReplaceAll(`
		SELECT like_count AS likes, `+views+` AS views,
			(SELECT state FROM likelock.stored_targets WHERE kind = 'KIND' AND id = t.id) AS state,
			ARRAY(SELECT member_id FROM likelock.KIND_likes WHERE KIND_id = t.id ORDER BY 1) AS members
		FROM likelock.KINDs t WHERE id = $1`, "KIND", target.Kind), target.ID))
	return s
}

func (s stored) has(member string) bool {
	_, found := slices.BinarySearch(s.Members, member)
	return found
}

// check holds the counts against the rows.
func (s stored) check(target apptest.Target) error {
	switch {
	case s.Likes != len(s.Members):
		return fmt.Errorf("%w: %v has a like_count of %d, and %d likes", errBroken, target, s.Likes, len(s.Members))
	case s.Downs != len(s.Downers):
		return fmt.Errorf("%w: %v counts %d votes down, and has %d", errBroken, target, s.Downs, len(s.Downers))
	case slices.ContainsFunc(s.Downers, s.has):
		return fmt.Errorf("%w: a member has two votes on %v: up %v, down %v", errBroken, target, s.Members, s.Downers)
	}
	return nil
}

// noteFlushed records what no loss of Redis, or failover to a lagging standby, may take away.
func (e *episode) noteFlushed() {
	e.await("a flush", func() bool { return e.stored(e.ledger).Likes > 0 && e.stored(e.hot[0]).Views > 0 })
	e.flushed = map[apptest.Target]stored{}
	for _, target := range e.targets() {
		e.flushed[target] = e.stored(target)
	}
}

// check holds a played episode against the promises.
func (e *episode) check() error {
	var errs []error
	for _, target := range e.targets() {
		errs = append(errs, e.checkStored(target), e.checkFeed(target))
	}
	for _, target := range e.hot {
		switch search(e.operationsOn(target)) {
		case porcupine.Illegal:
			errs = append(errs, fmt.Errorf("%w: the calls to %v are not linearizable", errBroken, target))
		case porcupine.Unknown:
			errs = append(errs, fmt.Errorf("no order was found for the calls to %v within %s", target, searchLimit))
		}
	}
	if e.job != nil {
		errs = append(errs, e.job.check())
	}
	return errors.Join(append(errs, e.checkLedger())...)
}

// search looks for an order of ops. It first assumes that each unanswered write
// took effect soon or never, as most do. That search is far smaller, and an order
// that it finds is also one without the assumption.
func search(ops []porcupine.Operation) porcupine.CheckResult {
	prompt := slices.Clone(ops)
	for i, op := range prompt {
		prompt[i].Return = min(op.Return, int64(op.Input.(call).Ended+50*time.Millisecond))
	}
	if porcupine.CheckOperationsTimeout(targetModel, prompt, searchLimit) == porcupine.Ok {
		return porcupine.Ok
	}
	return porcupine.CheckOperationsTimeout(targetModel, ops, searchLimit)
}

// callsTo gives a target's calls. A server that was stopped in good order has
// applied nothing that it did not answer.
func (e *episode) callsTo(target apptest.Target) []call {
	calls := e.where(func(c call) bool { return c.Target == target || c.Verb == erase })
	for i, c := range calls {
		if c.Status == 0 && c.Began < e.drained {
			calls[i].Verdict = never
		}
	}
	return calls
}

func (e *episode) operationsOn(target apptest.Target) []porcupine.Operation {
	calls := e.callsTo(target)
	if durable := e.keptFrom != 0; e.flushed != nil && (durable || target.Kind != votedKind) {
		calls = withLoss(calls, call{
			Verb: loss, Began: e.struck, Ended: cmp.Or(e.recovered, e.now()), Durable: durable, reply: reply{ViewCount: e.flushed[target].Views},
		})
	}
	return operations(calls)
}

// checkStored waits until PostgreSQL has what the servers say. Its count must equal its likes at every look.
func (e *episode) checkStored(target apptest.Target) error {
	for deadline := time.Now().Add(settleLimit); ; time.Sleep(50 * time.Millisecond) {
		said, shown, s := e.send(call{Verb: read, Target: target}), e.send(call{Verb: inspect, Target: target}), e.stored(target)
		switch err := s.check(target); {
		case err != nil:
			return err
		case said.Status == 200 && said.LikeCount == s.Likes && said.DownCount == s.Downs && said.ViewCount == s.Views && shown.State == s.State:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w: %v is %s with %d likes, %d votes down and %d views in PostgreSQL, but %s and: %s",
				errBroken, target, s.State, s.Likes, s.Downs, s.Views, shown.State, said)
		}
	}
}

func (e *episode) checkLedger() error {
	s := e.stored(e.ledger)
	for _, c := range e.callsTo(e.ledger) {
		member := e.memberID(c.Member)
		mayBeLost := e.flushed != nil && c.Began < cmp.Or(e.keptFrom, e.recovered) && !e.flushed[e.ledger].has(member)
		switch {
		case c.Verb != like && c.Verb != toggle:
		case c.Verdict == never && s.has(member):
			return fmt.Errorf("%w: a refused like is stored: %s", errBroken, c)
		case c.Verdict == answered && (!c.Changed || (c.Verb == toggle && !c.Liked)):
			return fmt.Errorf("%w: a first like was applied twice, or not at all: %s", errBroken, c)
		case c.Verdict == answered && !s.has(member) && !mayBeLost:
			return fmt.Errorf("%w: an acknowledged like is lost: %s", errBroken, c)
		}
	}
	return nil
}

// save keeps the history, Porcupine's view of it and the servers' logs, where the test does not remove them.
func (e *episode) save() {
	dir, err := os.MkdirTemp("", "likelock-chaos-")
	require.NoError(e.t, err)
	text, err := json.MarshalIndent(e.where(func(call) bool { return true }), "", " ")
	assert.NoError(e.t, errors.Join(err, os.WriteFile(filepath.Join(dir, "history.json"), text, 0o600)))
	for _, target := range e.hot {
		_, info := porcupine.CheckOperationsVerbose(targetModel, e.operationsOn(target), searchLimit)
		assert.NoError(e.t, porcupine.VisualizePath(targetModel, info, filepath.Join(dir, target.ID+".html")))
	}
	for i, server := range e.servers {
		assert.NoError(e.t, os.WriteFile(filepath.Join(dir, serverName(i)+".log"), []byte(server.Stderr()), 0o600))
	}
	e.t.Logf("episode %d (%s) struck at %s and had recovered at %s; its history is in %s", e.episodes, e.name, e.struck, e.recovered, dir)
}
