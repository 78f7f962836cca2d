package chaos

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func (e *episode) chooseVictim() *apptest.Server {
	e.victim = 1 + e.random.IntN(len(e.servers)-1)
	return e.servers[e.victim]
}

// revive brings the victim back once its lease is over, and the others have shown that they go on without it.
func (e *episode) revive(bringBack func()) func() {
	return func() {
		e.linger(lease, 2*lease)
		e.awaitWrites()
		bringBack()
		e.victim = noServer
	}
}

func (e *episode) killServer() func() {
	server := e.chooseVictim()
	server.Kill()
	return e.revive(server.Restart)
}

// freezeWhen freezes a server again and again, until it is caught in the act. A
// slow link to PostgreSQL makes it spend most of its time there.
func (e *episode) freezeWhen(act string, delay time.Duration, caught func() bool) func() {
	server := e.chooseVictim()
	_, heal := e.postgresLink.poison("latency", fmt.Sprint(`"latency":`, delay.Milliseconds()))
	defer heal()
	e.await("a server to be caught "+act, func() bool {
		server.Freeze()
		if caught() {
			return true
		}
		server.Thaw()
		e.linger(0, 100*time.Millisecond)
		return false
	})
	return e.revive(server.Thaw)
}

// stillness is longer than a running server leaves a lock unrenewed or a transaction idle.
const stillness = lease / 4

// freezeWithLock passes over votes in buffered mode.
// They are so frequent that a server would seldom be caught in a flush.
func (e *episode) freezeWithLock() func() {
	holders := func() map[string]bool {
		found := map[string]bool{}
		for _, key := range e.rdb.Keys(e.t.Context(), "likelock:lock:{*}").Val() {
			if holder, err := e.rdb.Get(e.t.Context(), key).Result(); err == nil && (!e.buffered || !strings.Contains(key, votedKind)) {
				// A busy server keeps one hold open, and renews it many times a second.
				found[fmt.Sprint(key, holder, e.rdb.PExpireTime(e.t.Context(), key).Val())] = true
			}
		}
		return found
	}
	return e.freezeWhen("with a lock", 15*time.Millisecond, func() bool {
		before := holders()
		time.Sleep(stillness)
		after := holders()
		maps.DeleteFunc(before, func(holder string, _ bool) bool { return !after[holder] })
		return len(before) > 0
	})
}

func (e *episode) freezeInTransaction() func() {
	// A buffered server flushes only now and then, so each transaction must last.
	return e.freezeWhen("in a transaction", 50*time.Millisecond, func() (caught bool) {
		time.Sleep(stillness / 2)
		require.NoError(e.t, e.db.Get(&caught, `
			SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE application_name = $1 AND state = 'idle in transaction' AND backend_xid IS NOT NULL)`, serverName(e.victim)))
		return caught
	})
}

func (e *episode) restartInTurn() func() {
	for _, server := range e.servers {
		result := server.Stop()
		require.Zero(e.t, result.Status, result.Stderr)
		server.Restart()
		e.awaitWrites()
	}
	e.drained = e.now()
	require.Empty(e.t, e.where(func(c call) bool { return c.Status >= 500 }), "accepted requests that failed")
	return over
}
