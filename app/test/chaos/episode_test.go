package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	// leastWrites must be acknowledged before the faults, and again after them.
	leastWrites = 100
	// ownClient is the number of the test's own calls.
	ownClient = 0
	noServer  = -1
)

// episode is new targets under load, and the faults that strike meanwhile.
type episode struct {
	*world
	history
	name string
	// hot is the targets that the model checks. The last is of votedKind.
	hot []apptest.Target
	// moderated is those of them whose state keeps changing.
	moderated []apptest.Target
	ledger    apptest.Target
	// lastMember is the last that was given out for the ledger.
	lastMember atomic.Int64
	// job is the one that a fault has cut short, or nil.
	job *job
	// victim is the server that is killed or frozen at present.
	victim int

	struck, recovered instant
	// flushed is what PostgreSQL had before faults that may lose writes, else nil.
	flushed map[apptest.Target]stored
	// keptFrom, unless zero, is when PostgreSQL stopped losing writes. Redis may lose them until recovered.
	keptFrom instant
	// drained is when the last server of a rolling restart was back, else zero.
	drained instant
	figures figures
}

// play runs one episode. Faults strike in the order given, and heal in reverse.
func (w *world) play(faults ...fault) *episode {
	e := w.newEpisode(faults)
	defer func() {
		if w.t.Failed() {
			e.save()
		}
	}()
	stop := e.startLoad()
	defer stop()
	e.awaitTraffic()
	if w.buffered && slices.ContainsFunc(faults, func(f fault) bool { return f.lossy }) {
		e.noteFlushed()
	}

	e.struck = e.now()
	heals := make([]func(), len(faults))
	for i, f := range faults {
		heals[i] = f.strike(e)
	}
	for i, f := range slices.Backward(faults) {
		heals[i]()
		if i > 0 && faults[i-1].part == partPostgres {
			continue // No write can be expected yet.
		}
		healed := e.now()
		if resumed := e.awaitWrites(); f.part == partPostgres || f.part == partRedis {
			e.figures.afterStore = max(e.figures.afterStore, resumed-healed)
		}
	}
	e.recovered = e.now()
	e.awaitTraffic()
	for _, target := range e.moderated {
		e.awaitCall("a refusal by the lock", 0, target, func(c call) bool { return c.Status == 409 })
		e.awaitCall("a refusal of a token", 0, target, func(c call) bool { return c.Status == 404 && c.Token })
	}
	stop()

	e.readEverything()
	e.measure(faults)
	return e
}

func (w *world) newEpisode(faults []fault) *episode {
	w.episodes++
	id := func(name string) string { return fmt.Sprint(w.episodes, "-", name) }
	e := &episode{
		world: w, history: history{start: time.Now()}, victim: noServer, ledger: apptest.Board(id("ledger")),
		hot: []apptest.Target{apptest.Board(id("a")), apptest.Board(id("b")), apptest.Comment(id("c")), {Kind: votedKind, ID: id("d")}},
	}
	e.moderated = []apptest.Target{e.hot[1], e.hot[3]}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	e.name = strings.Join(names, " + ")
	e.lastMember.Store(members)
	for _, target := range e.targets() {
		e.insist(call{Verb: create, Target: target})
	}
	e.calls = nil // The model starts from a target that exists.
	return e
}

func (e *episode) targets() []apptest.Target { return append(slices.Clone(e.hot), e.ledger) }

// memberID keeps an erasure from reaching the targets of other episodes.
func (e *episode) memberID(member int) string {
	return strconv.Itoa(e.episodes) + "-" + strconv.Itoa(member)
}

// awaitWrites waits until every server but the victim has acknowledged a new
// write to every target, and gives the time by which they had.
func (e *episode) awaitWrites() (last instant) {
	since := e.now()
	for server := range e.servers {
		for _, target := range e.targets() {
			e.await(fmt.Sprintf("server %d to take a write to %v, with %s", server, target, e.name), func() bool {
				found := e.where(func(c call) bool {
					return c.Began > since && c.Server == server && c.Target == target && c.acknowledged()
				})
				if len(found) > 0 {
					last = max(last, found[0].Ended)
				}
				return len(found) > 0 || server == e.victim
			})
		}
	}
	return last
}

func (e *episode) awaitTraffic() {
	since := e.now()
	e.awaitWrites()
	if e.distant {
		e.awaitRelaying()
	}
	e.await("enough traffic", func() bool {
		return len(e.where(func(c call) bool { return c.Began > since && c.acknowledged() })) >= leastWrites
	})
	for _, target := range e.moderated {
		for what, match := range map[string]func(call) bool{
			"a change of state": func(c call) bool { return c.Verb == moderate && c.Status == 200 },
			"a batch":           func(c call) bool { return c.Place > 0 },
		} {
			e.awaitCall(what, since, target, match)
		}
	}
}

// awaitCall waits for a call to target that began after since, and matches.
func (e *episode) awaitCall(what string, since instant, target apptest.Target, match func(call) bool) {
	e.await(fmt.Sprint(what, " on ", target), func() bool {
		return len(e.where(func(c call) bool { return c.Began > since && c.Target == target && match(c) })) > 0
	})
}

// readEverything ends the history with reads that show each write's fate.
func (e *episode) readEverything() {
	for _, target := range e.hot {
		for member := range members {
			e.insist(call{Verb: read, Target: target, Member: member, Server: member % len(e.servers)})
		}
		e.insist(call{Verb: inspect, Target: target})
	}
}
