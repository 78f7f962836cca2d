//go:build slow || long

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/service/model"
)

// everyRule has the refusals that a race can be about. Each brings what it needs: changes of the owner, of the
// settings or of the states, or the emoji.
var everyRule = []string{ownTarget, retired, tooManyEmoji, notFirst, targetLocked, notFound}

// settingsInTurn is what a race about retired sets, in this order. Every race starts with the last.
var settingsInTurn = []likeSettings{{Retired: true}, {Self: true}, {}}

// ruleMembers is few, so that an emoji's last member often leaves.
const ruleMembers = 3

func TestTheRulesHoldWhileOwnersSettingsAndParentsChange(t *testing.T) {
	t.Parallel()
	for _, s := range []setting{{seed: 1}, {seed: 2, buffered: true}} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			require.NoError(t, newRuleWorld(t, apptest.Build(t), s).race(1, everyRule...))
		})
	}
}

// ruleWorld is a world in which a board takes emoji, and whose stores are far enough away for servers to relay.
type ruleWorld struct {
	*world
	start time.Time
	// changes has every PUT of the kind so far. Only one client makes those.
	changes []settingsChange
}

func newRuleWorld(t *testing.T, binary apptest.Binary, s setting) *ruleWorld {
	w := &ruleWorld{world: newWorld(t, binary, s), start: time.Now()}
	w.postgresLink.lengthen(3 * time.Millisecond)
	w.redisLink.lengthen(time.Millisecond)
	w.await("the first settings", func() bool { return w.changeSettings(0, likeSettings{}) == answered })
	for _, server := range w.servers {
		// So even a build that misses changes of the settings starts with these.
		w.await("the kinds to be read", func() bool { return server.Get("/api/v1/kinds").Status == 200 })
	}
	return w
}

func (w *ruleWorld) changeSettings(server int, to likeSettings) verdict {
	began := time.Since(w.start)
	r := w.servers[server].Do("PUT", "/api/v1/kinds/board", map[string]any{"emoji": true, "reactions": map[string]any{"like": to}})
	var c call
	if r.Err != nil || r.Status != 200 {
		assert.NoError(w.t, c.judge(r))
	}
	w.changes = append(w.changes, settingsChange{to, began, time.Since(w.start), c.Verdict})
	return c.Verdict
}

// race plays at least that many rounds, and goes on until each of rules has refused a call, and many writes have been
// relayed. It stops at the first round that fails its checks.
func (w *ruleWorld) race(rounds int, rules ...string) (err error) {
	seen, played := map[string]int{}, 0
	w.await(fmt.Sprint("relayed writes, and the refusals ", rules), func() bool {
		r := w.newRound(rules)
		r.play()
		err, played = r.check(), played+1
		for _, c := range r.calls {
			seen[c.Code]++
		}
		relayed := 0
		for server := range w.servers {
			relayed += w.relayed(server, "answered")
		}
		w.t.Logf("round %d: %d writes relayed so far; replies by code: %v", played, relayed, seen)
		unseen := slices.ContainsFunc(rules, func(code string) bool { return seen[code] == 0 })
		return err != nil || (played >= rounds && !unseen && relayed >= leastWrites/4)
	})
	return err
}

// round is the calls to one new board, which is two levels below another.
type round struct {
	*ruleWorld
	rules       []string
	prefix      string
	top, target apptest.Target

	mu    sync.Mutex
	calls []ruleCall
}

func (w *ruleWorld) newRound(rules []string) *round {
	w.episodes++
	prefix := fmt.Sprint(w.episodes, "-")
	r := &round{ruleWorld: w, rules: rules, prefix: prefix, top: apptest.Board(prefix + "top"), target: apptest.Board(prefix + "ruled")}
	middle := apptest.Board(prefix + "middle")
	w.put(r.top, nil)
	w.put(middle, map[string]string{"parent": "board:" + r.top.ID})
	w.put(r.target, map[string]string{"parent": "board:" + middle.ID})
	var others []given
	for i := range model.MaxEmoji - 1 {
		others = append(others, given{Target: r.target, Reaction: string(rune(0x1F600 + i)), Member: "other"})
	}
	w.give(others)
	return r
}

func (r *round) about(rule string) bool { return slices.Contains(r.rules, rule) }

// play has three clients react through each server, until the others have made enough changes.
func (r *round) play() {
	var (
		clients   sync.WaitGroup
		reactions atomic.Int64
		stopped   atomic.Bool
		last      = ownClient
	)
	start := func(longestPause time.Duration, act func(client int, random *rand.Rand)) {
		last++
		client, random := last, rand.New(rand.NewPCG(r.random.Uint64(), 0))
		clients.Go(func() {
			for !stopped.Load() {
				act(client, random)
				time.Sleep(time.Duration(random.Int64N(int64(longestPause))))
			}
		})
	}
	// Each change of the settings takes seconds in buffered mode, so its clients are slower.
	pause := map[bool]time.Duration{false: 5 * time.Millisecond, true: 60 * time.Millisecond}[r.buffered]
	for i := range 3 * len(r.servers) {
		start(pause, func(client int, random *rand.Rand) {
			r.send(i%len(r.servers), r.draw(client, random))
			reactions.Add(1)
		})
	}
	if r.about(ownTarget) {
		start(200*time.Millisecond, func(client int, random *rand.Rand) {
			r.send(random.IntN(len(r.servers)), ruleCall{Client: client, Verb: setOwner, Member: random.IntN(ruleMembers)})
		})
	}
	if r.about(targetLocked) {
		start(200*time.Millisecond, func(client int, random *rand.Rand) {
			c := ruleCall{Client: client, Verb: []verb{moderate, moderateAbove, moderateAbove}[random.IntN(3)]}
			c.To = []moderation{open, open, open, locked, hidden}[random.IntN(5)]
			r.send(random.IntN(len(r.servers)), c)
		})
	}
	defer clients.Wait()
	defer stopped.Store(true)

	for i, settings := range settingsInTurn {
		if r.about(retired) {
			r.changeSettings(i%len(r.servers), settings)
		}
		before := reactions.Load()
		r.await("enough reactions", func() bool { return reactions.Load() >= before+leastWrites })
	}
}

func (r *round) draw(client int, random *rand.Rand) ruleCall {
	c := ruleCall{Client: client, Verb: []verb{like, unlike}[random.IntN(2)], Member: random.IntN(ruleMembers), Token: random.IntN(2) == 0}
	if r.about(tooManyEmoji) && random.IntN(3) > 0 {
		c.Reaction = 1 + random.IntN(len(contested)-1)
	}
	return c
}

// send makes a call and records it.
func (r *round) send(server int, c ruleCall) verdict {
	var (
		member       = fmt.Sprint(c.Member)
		client       = r.servers[server].As(member)
		method, path = "PUT", targetPath(r.target)
		body         any
	)
	if c.Token {
		client = r.servers[server].Bearer(apptest.Token(r.t, member, time.Hour))
	}
	switch c.Verb {
	case setOwner:
		body = map[string]string{"owner": member}
	case moderate:
		body = map[string]moderation{"state": c.To}
	case moderateAbove:
		path, body = targetPath(r.top), map[string]moderation{"state": c.To}
	case unlike:
		method = "DELETE"
	}
	switch {
	case body != nil:
	case c.Reaction == theLike:
		// In buffered mode only this route stays out of PostgreSQL, which would tell the server of new settings.
		path = r.target.Path("/like")
	default:
		path += "/reactions/" + url.PathEscape(contested[c.Reaction])
	}
	c.Began = time.Since(r.start)
	reply := client.Do(method, path, body)
	c.Ended = time.Since(r.start)
	assert.NoError(r.t, c.judge(reply))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, c)
	return c.Verdict
}

// check ends the history by taking each reaction back, which shows whether it was there.
func (r *round) check() error {
	tables := r.checkTables(r.prefix)
	for i := range ruleMembers * len(contested) {
		c := ruleCall{Verb: unlike, Member: i % ruleMembers, Reaction: i / ruleMembers}
		r.await("a reaction to be taken back", func() bool { return r.send(0, c) == answered })
	}
	ops := ruleOperations(r.calls, r.changes)
	switch porcupine.CheckOperationsTimeout(rulesModel, ops, searchLimit) {
	case porcupine.Illegal:
		r.t.Cleanup(func() { r.saveIfFailed(ops) })
		return errors.Join(tables, fmt.Errorf("%w: the calls to %v do not fit the rules", errBroken, r.target))
	case porcupine.Unknown:
		return errors.Join(tables, fmt.Errorf("no order was found for the calls to %v within %s", r.target, searchLimit))
	}
	return tables
}

// saveIfFailed keeps Porcupine's view of the history where the test does not remove it.
func (r *round) saveIfFailed(ops []porcupine.Operation) {
	if !r.t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "likelock-chaos-")
	require.NoError(r.t, err)
	file := filepath.Join(dir, r.target.ID+".html")
	_, info := porcupine.CheckOperationsVerbose(rulesModel, ops, searchLimit)
	assert.NoError(r.t, porcupine.VisualizePath(rulesModel, info, file))
	r.t.Logf("the history of round %d is in %s", r.episodes, file)
}
