//go:build slow || long

package chaos

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMembersWhoChangeTheirVoteWhileRedisIsKilledAlwaysHaveOne(t *testing.T) {
	t.Parallel()
	for _, s := range []setting{{seed: 1}, {seed: 2, buffered: true}} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			changeVotes(newWorld(t, apptest.Build(t), s).newEpisode(nil))
		})
	}
}

// changeVotes has every member vote through two servers at once, before, during and after a crash of Redis.
func changeVotes(e *episode) {
	const voters = 12
	answer := e.hot[len(e.hot)-1]
	for member := range voters {
		e.insist(call{Verb: like, Target: answer, Member: member})
	}

	var (
		clients sync.WaitGroup
		stopped atomic.Bool
		changes [2]atomic.Int64
	)
	defer clients.Wait()
	defer stopped.Store(true)
	for i := range voters * len(changes) {
		member, server, random := i%voters, i/voters, rand.New(rand.NewPCG(e.seed, uint64(i)))
		clients.Go(func() {
			for !stopped.Load() && !e.t.Failed() {
				c := e.send(call{Server: server, Target: answer, Verb: like, Member: member, Down: random.IntN(2) == 0})
				if c.Verdict != answered {
					continue
				}
				assert.True(e.t, c.Liked == !c.Down && c.Downed == c.Down, "the member has just this vote: %s", c)
				assert.Equal(e.t, voters, c.LikeCount+c.DownCount, "the votes of all: %s", c)
				if c.Changed {
					changes[server].Add(1)
				}
			}
		})
	}

	watch := func(when string) {
		first, second := changes[0].Load(), changes[1].Load()
		e.await("both servers to change votes "+when, func() bool {
			s := e.stored(answer)
			require.NoError(e.t, s.check(answer))
			require.Equal(e.t, voters, len(s.Members)+len(s.Downers), "members with a vote %s", when)
			return e.t.Failed() || min(changes[0].Load()-first, changes[1].Load()-second) >= leastWrites
		})
	}
	watch("before Redis is killed")
	restart := e.killRedis()
	watch("without Redis")
	restart()
	watch("after Redis is back")

	stopped.Store(true)
	clients.Wait()
	require.NoError(e.t, e.checkStored(answer))
}
