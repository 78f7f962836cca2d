package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	// clientsEach work on each hot target through each server, so that batches form.
	clientsEach = 2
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
	name   string
	hot    []apptest.Target
	ledger apptest.Target
	// lastMember is the last that was given out for the ledger.
	lastMember atomic.Int64
	// victim is the server that is killed or frozen at present.
	victim int

	struck, recovered instant
	// flushed is what PostgreSQL had before faults that may lose writes, else nil.
	flushed map[apptest.Target]stored
	// keptFrom, unless zero, is when those faults stopped losing writes. Otherwise that is at recovered.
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
		hot: []apptest.Target{apptest.Board(id("a")), apptest.Board(id("b")), apptest.Comment(id("c"))},
	}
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

// route is the request that makes c.
func (e *episode) route(c call) (method, path string) {
	if c.Verb == erase {
		return "DELETE", "/api/v1/members/" + e.memberID(c.Member)
	}
	method, suffix, _ := strings.Cut(map[verb]string{
		like: "PUT /like", unlike: "DELETE /like", toggle: "POST /like/toggle", view: "POST /views",
		read: "GET", didLike: "GET /like", create: "PUT", remove: "DELETE",
	}[c.Verb], " ")
	return method, c.Target.Path(suffix)
}

// send makes a call and records it.
func (e *episode) send(c call) call {
	method, path := e.route(c)
	c.Began = e.now()
	r := e.servers[c.Server].As(e.memberID(c.Member)).Do(method, path, nil)
	c.Ended = e.now()
	assert.NoError(e.t, c.judge(r))
	e.add(c)
	return c
}

// insist sends a call until it is answered.
func (e *episode) insist(c call) {
	e.await(fmt.Sprint("an answer to ", c.Verb, c.Target), func() bool { return e.send(c).Verdict == answered })
}

// draw chooses a call to target.
func (e *episode) draw(random *rand.Rand, target apptest.Target) call {
	if target == e.ledger {
		return call{Target: target, Verb: like, Member: int(e.lastMember.Add(1))}
	}
	verbs := []verb{like, unlike, toggle, toggle, read, didLike}
	if target.Kind == "board" {
		verbs = append(verbs, view, view)
	}
	return call{Target: target, Verb: verbs[random.IntN(len(verbs))], Member: random.IntN(members)}
}

// startLoad keeps each client to one server and one target, so that a client
// who is stuck on one says nothing about the others.
func (e *episode) startLoad() (stop func()) {
	var (
		clients sync.WaitGroup
		stopped atomic.Bool
		number  = ownClient
	)
	for server := range e.servers {
		for _, target := range append(slices.Repeat(e.hot, clientsEach), e.ledger) {
			number++
			client, random := number, rand.New(rand.NewPCG(e.random.Uint64(), 0))
			clients.Go(func() {
				for !stopped.Load() {
					c := e.draw(random, target)
					c.Client, c.Server = client, server
					pause := time.Duration(random.Int64N(int64(20 * time.Millisecond)))
					if e.send(c).Verdict != answered {
						pause += 50 * time.Millisecond
					}
					time.Sleep(pause)
				}
			})
		}
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
	}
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
	e.await("enough traffic", func() bool {
		return len(e.where(func(c call) bool { return c.Began > since && c.acknowledged() })) >= leastWrites
	})
}

// readEverything ends the history with reads that show each write's fate.
func (e *episode) readEverything() {
	for _, target := range e.hot {
		for member := range members {
			e.insist(call{Verb: read, Target: target, Member: member, Server: member % len(e.servers)})
		}
	}
}
