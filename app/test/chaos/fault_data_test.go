package chaos

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

func (e *episode) deleteAndCreate() func() {
	return e.repeat(func() {
		target, since := e.hot[e.random.IntN(len(e.hot))], e.now()
		e.insist(call{Verb: remove, Target: target})
		// A token also misses a hidden target, and a change of state creates a missing one.
		e.awaitCall("a client to miss the target", since, target, func(c call) bool { return (c.Status == 404 && !c.Token) || c.Status == 201 })
		e.insist(call{Verb: create, Target: target})
	})
}

func (e *episode) eraseMembers() func() {
	return e.repeat(func() {
		e.await("an erasure", func() bool {
			c := e.send(call{Verb: erase, Member: e.random.IntN(members)})
			done := c.Verdict == answered
			if done && e.buffered {
				// It goes through Redis and then PostgreSQL, so it may also remove a like given in between.
				c.Verdict = maybe
				e.add(c)
			}
			return done
		})
	})
}

func (e *episode) importLikes() func() {
	file := filepath.Join(e.t.TempDir(), "likes.csv")
	return e.repeat(func() {
		c := call{Verb: load, Target: e.hot[e.random.IntN(len(e.hot)-1)], Member: e.random.IntN(members), Status: 200}
		table := fmt.Sprintf("%s_id,member_id\n%s,%s\n", c.Target.Kind, c.Target.ID, e.memberID(c.Member))
		require.NoError(e.t, os.WriteFile(file, []byte(table), 0o600))
		c.Began = e.now()
		result := e.direct.Command(e.t, "import", c.Target.Kind+"-likes", file)
		c.Ended = e.now()
		require.Zero(e.t, result.Status, result.Stderr)
		e.add(c)
	})
}

// damage is what damageAndRepair adds to a count.
const damage = 1000

// damageAndRepair spoils the ledger's count, which no check of replies reads.
// No other count may be found wrong, whatever is being written.
func (e *episode) damageAndRepair() func() {
	e.db.MustExec(`
		UPDATE likelock.stored_targets SET counts = counts || jsonb_build_object('like', coalesce((counts ->> 'like')::bigint, 0) + $2)
		WHERE kind = 'board' AND id = $1`, e.ledger.ID, damage)
	result := e.direct.Command(e.t, "verify", "--repair")
	require.Zero(e.t, result.Status, result.Stderr)
	require.Contains(e.t, result.Stdout, "differences: 1, repaired: 1")
	return over
}
