package chaos

import (
	"regexp"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// relayed is how many writes a server counts as relayed with this outcome.
func (w *world) relayed(server int, outcome string) int {
	body := apptest.NewClient(w.t, w.metrics[server]).With("Connection", "close").Get("/metrics").Expect(200).Body
	found := regexp.MustCompile(`\nlikelock_relayed_writes_total\{outcome="` + outcome + `"\} (\S+)`).FindSubmatch(body)
	require.NotNil(w.t, found)
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(w.t, err)
	return int(value)
}

// relayedBesideVictim sums that over the servers that are running.
func (e *episode) relayedBesideVictim(outcome string) (sum int) {
	for server := range e.servers {
		if server != e.victim {
			sum += e.relayed(server, outcome)
		}
	}
	return sum
}

// awaitRelaying waits until servers have committed more of each other's writes.
func (e *episode) awaitRelaying() {
	before := e.relayedBesideVictim("answered")
	e.await("writes to be relayed", func() bool { return e.relayedBesideVictim("answered") >= before+leastWrites })
}

// chooseHolder makes a victim of the server that takes the most writes from the others just now.
func (e *episode) chooseHolder() *apptest.Server {
	e.await("a server to commit for the others", func() bool {
		before, most := make([]int, len(e.servers)), 0
		for server := range before {
			before[server] = e.relayed(server, "taken")
		}
		time.Sleep(lease / 5)
		for server := 1; server < len(e.servers); server++ {
			if taken := e.relayed(server, "taken") - before[server]; taken > most {
				e.victim, most = server, taken
			}
		}
		return most > 0
	})
	return e.servers[e.victim]
}

// silenceHolder strikes holders until one leaves other servers' writes unanswered.
func (e *episode) silenceHolder(strike, bringBack func(*apptest.Server)) func() {
	var holder *apptest.Server
	e.await("a holder to be caught with the others' writes", func() bool {
		holder = e.chooseHolder()
		before := e.relayedBesideVictim("unanswered")
		strike(holder)
		for end := time.Now().Add(2 * lease); time.Now().Before(end); time.Sleep(lease / 5) {
			if e.relayedBesideVictim("unanswered") > before {
				return true
			}
		}
		bringBack(holder)
		e.victim = noServer
		return false
	})
	return e.revive(func() { bringBack(holder) })
}

func (e *episode) killHolder() func() {
	return e.silenceHolder(func(s *apptest.Server) { s.Kill() }, func(s *apptest.Server) { s.Restart() })
}

func (e *episode) freezeHolder() func() {
	return e.silenceHolder(func(s *apptest.Server) { s.Freeze() }, func(s *apptest.Server) { s.Thaw() })
}

// stallFor is long enough for the other servers to give up on a holder and go on without it. It is
// just too short for the holder to give up on its batch.
const stallFor = 3700 * time.Millisecond

// stallHolder stalls a holder's links to both stores as it sends a batch. They then deliver what they held.
func (e *episode) stallHolder() func() {
	stall := func(*apptest.Server) {
		link := e.ownLinks[e.victim]
		link.StallAt("likelock.write(")
		e.await("a batch to be held in the link", link.Stalled)
		time.AfterFunc(stallFor, link.Wake)
	}
	return e.silenceHolder(stall, func(*apptest.Server) {
		e.await("the batch to be delivered", e.ownLinks[e.victim].Delivered)
	})
}

// stopHolder must leave no write of the others unanswered.
func (e *episode) stopHolder() func() {
	holder := e.chooseHolder()
	before := e.relayedBesideVictim("unanswered")
	result := holder.Stop()
	require.Zero(e.t, result.Status, result.Stderr)
	e.awaitWrites()
	require.Equal(e.t, before, e.relayedBesideVictim("unanswered"), "writes that a stopping holder left unanswered")
	return e.revive(holder.Restart)
}

// endSubscriptions loses the writes and the answers that are published before the servers subscribe again.
func (e *episode) endSubscriptions() func() {
	return e.repeat(func() {
		e.await("a subscription to end", func() bool { return e.rdb.ClientKillByFilter(e.t.Context(), "TYPE", "pubsub").Val() > 0 })
	})
}
