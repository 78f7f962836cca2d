package chaos

import (
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

// silence is how long a store must leave a probe unanswered to count as silent.
const silence = 200 * time.Millisecond

func (e *episode) crash(store *stack.Server, hello string) func() {
	store.Kill()
	require.Error(e.t, probe(store.Addr(), hello, silence))
	return e.lasting(func() { require.NoError(e.t, store.Start(e.t.Context())) })
}

func (e *episode) crashPostgres() func() { return e.crash(e.postgres.Server, postgresHello) }

func (e *episode) endConnections() func() {
	return e.repeat(func() {
		e.await("a connection to end", func() (ended bool) {
			require.NoError(e.t, e.db.Get(&ended, `
				SELECT bool_or(pg_terminate_backend(pid)) IS TRUE FROM pg_stat_activity WHERE application_name LIKE 'server-%'`))
			return ended
		})
	})
}

func (e *episode) cutAtCommit() func() {
	toxic, heal := e.postgresLink.poison("cut_commit", "")
	defer heal()
	cutter := toxic.(*commitCutter)
	e.await("COMMITs to cut", func() bool { return cutter.cuts.Load() >= 6 && cutter.votes.Load() >= 2 })
	return over
}

// silencePostgres lasts long enough for a server's own limit on silence to end the wait.
func (e *episode) silencePostgres() func() {
	_, heal := e.postgresLink.poison("timeout", `"timeout":0`)
	require.ErrorIs(e.t, e.postgresLink.probe(silence), os.ErrDeadlineExceeded)
	return func() {
		e.linger(time.Second, 8*time.Second)
		heal()
	}
}

func (e *episode) delay(l *link) func() {
	_, heal := l.poison("latency", `"latency":80,"jitter":60`)
	require.Error(e.t, l.probe(10*time.Millisecond))
	return e.lasting(heal)
}

func (e *episode) reset(l *link) func() {
	return e.repeat(func() {
		_, heal := l.poison("reset_peer", `"timeout":0`)
		defer heal()
		require.Error(e.t, l.probe(silence))
		time.Sleep(50 * time.Millisecond)
	})
}

func (e *episode) killRedis() func() {
	require.NoError(e.t, os.RemoveAll(filepath.Join(e.redis.Dir(), "dump.rdb")))
	return e.crash(e.redis.Server, redisHello)
}

func (e *episode) flushRedis() func() {
	return e.repeat(func() { require.NoError(e.t, e.rdb.FlushAll(e.t.Context()).Err()) })
}

func (e *episode) rewindRedis() func() {
	require.NoError(e.t, e.rdb.Save(e.t.Context()).Err())
	// The short end catches changes that are in the snapshot, and still being flushed.
	e.linger(0, 500*time.Millisecond)
	return e.crash(e.redis.Server, redisHello)
}

// failOver can strike a world once, since the old master stays dead.
func (e *episode) failOver() func() {
	e.redis.Kill()
	require.Error(e.t, probe(e.redis.Addr(), redisHello, silence))
	return func() {
		e.await("a new master", func() bool { return e.rdb.Set(e.t.Context(), "chaos", 1, time.Second).Err() == nil })
	}
}

func (e *episode) freezeRedis() func() {
	e.redis.Freeze()
	require.ErrorIs(e.t, e.redisLink.probe(silence), os.ErrDeadlineExceeded)
	return e.lasting(e.redis.Thaw)
}

func (e *episode) fillRedis() func() {
	limit := func(bytes string) { require.NoError(e.t, e.rdb.ConfigSet(e.t.Context(), "maxmemory", bytes).Err()) }
	limit("1")
	require.ErrorContains(e.t, e.rdb.Set(e.t.Context(), "chaos", 1, time.Second).Err(), "OOM")
	return e.lasting(func() { limit("0") })
}
