package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// route is the request that makes c.
func (e *episode) route(c call) (method, path string) {
	if c.Verb == erase {
		return "DELETE", "/api/v1/members/" + e.memberID(c.Member)
	}
	method, suffix, _ := strings.Cut(map[verb]string{
		like: "PUT /like", unlike: "DELETE /like", toggle: "POST /like/toggle", view: "POST /views",
		read: "GET", didLike: "GET /like", create: "PUT", remove: "DELETE", moderate: "PUT", inspect: "GET",
	}[c.Verb], " ")
	if c.Target.Kind != votedKind && c.Verb != moderate && c.Verb != inspect {
		return method, c.Target.Path(suffix)
	}
	if suffix == "/like" {
		suffix = "/reactions/" + c.reaction()
	}
	return method, "/api/v1/targets/" + c.Target.Kind + "/" + c.Target.ID + suffix
}

// reaction names what a like or an unlike applies to.
func (c call) reaction() string {
	switch {
	case c.Down:
		return "down"
	case c.Target.Kind == votedKind:
		return "up"
	}
	return "like"
}

// send makes a call and records it.
func (e *episode) send(c call) call {
	method, path := e.route(c)
	client := e.servers[c.Server].As(e.memberID(c.Member))
	if c.Token {
		client = e.servers[c.Server].Bearer(apptest.Token(e.t, e.memberID(c.Member), time.Hour))
	}
	var body any
	if c.Verb == moderate {
		body = map[string]moderation{"state": c.To}
	}
	c.Began = e.now()
	r := client.Do(method, path, body)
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
		// A new member's toggle is a like, unless it is applied twice.
		return call{Target: target, Verb: []verb{like, toggle}[random.IntN(2)], Member: int(e.lastMember.Add(1))}
	}
	verbs := map[string][]verb{
		"board":   {like, unlike, toggle, toggle, read, didLike, view, view},
		"comment": {like, unlike, toggle, toggle, read, didLike},
		votedKind: {like, like, like, like, unlike, read, view},
	}[target.Kind]
	c := call{Target: target, Verb: verbs[random.IntN(len(verbs))], Member: random.IntN(members)}
	c.Down = target.Kind == votedKind && (c.Verb == like || c.Verb == unlike) && random.IntN(2) == 0
	return c
}

// startLoad keeps most clients to one server and one target, so that a client
// who is stuck on one says nothing about the others. One more sends batches,
// and each moderated target has one that changes its state.
func (e *episode) startLoad() (stop func()) {
	var (
		clients sync.WaitGroup
		stopped atomic.Bool
		last    = ownClient
	)
	start := func(longestPause time.Duration, act func(client int, random *rand.Rand) verdict) {
		last++
		client, random := last, rand.New(rand.NewPCG(e.random.Uint64(), 0))
		clients.Go(func() {
			for !stopped.Load() {
				pause := time.Duration(random.Int64N(int64(longestPause)))
				if act(client, random) != answered {
					pause += longestPause * 5 / 2
				}
				time.Sleep(pause)
			}
		})
	}
	// Two clients work on each hot target through each server, so that batches form. With eight servers
	// that would leave too many writes unanswered for Porcupine's search, so the ledger gets more instead.
	targets := slices.Concat(e.hot, e.hot, []apptest.Target{e.ledger})
	if e.distant {
		targets = slices.Concat(e.hot, []apptest.Target{e.ledger, e.ledger, e.ledger})
	}
	// The first to write to a target tends to become its holder, and faults spare the first server.
	for server := range slices.Backward(e.servers) {
		for _, target := range targets {
			start(20*time.Millisecond, func(client int, random *rand.Rand) verdict {
				c := e.draw(random, target)
				c.Client, c.Server = client, server
				// A token's repeated views do not count, which the model does not know.
				c.Token = c.Verb != view && slices.Contains(e.moderated, target) && random.IntN(2) == 0
				return e.send(c).Verdict
			})
		}
	}
	// Each unanswered write widens Porcupine's search, so only one batch is under way at a time.
	start(30*time.Millisecond, func(client int, random *rand.Rand) verdict {
		return e.sendBatch(client, random.IntN(len(e.servers)), e.drawBatch(random))
	})
	for _, target := range e.moderated {
		start(150*time.Millisecond, func(client int, random *rand.Rand) verdict {
			to := []moderation{open, open, locked, hidden}[random.IntN(4)]
			return e.send(call{Client: client, Server: random.IntN(len(e.servers)), Target: target, Verb: moderate, To: to}).Verdict
		})
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
	}
}
