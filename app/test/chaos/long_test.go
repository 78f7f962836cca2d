//go:build long

package chaos

import (
	"flag"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first seed of the long run")
	seeds     = flag.Uint64("seeds", 20, "how many seeds it runs")
	soakFor   = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")
)

// The bounds that the docs state.
const (
	afterServerLimit = lease + 2*time.Second
	afterStoreLimit  = 5 * time.Second
	callLimit        = 2*lockWait + 30*time.Second
)

// mixable is every fault that may strike beside another.
var mixable = []fault{
	serverKilled, frozenInLock, frozenInTx, deletes, erasures, imports, repair, hangUps, slowSenders, deafClients,
	postgresCrash, postgresKick, commitCut, postgresMute, postgresDelay, postgresReset, readOnly,
	redisKilled, redisFlushed, redisRewound, redisFrozen, redisFull, redisDelay, redisReset, unsubscribed,
}

// pair draws two faults for different parts. The model cannot tell a delete
// that was lost from one that was not made, so Redis loses nothing beside an edit.
func (w *world) pair() []fault {
	for {
		a, b := mixable[w.random.IntN(len(mixable))], mixable[w.random.IntN(len(mixable))]
		if a.part < b.part && (a.part != partData || !b.lossy) {
			return []fault{a, b}
		}
	}
}

// tally adds up the episodes of runs at once.
type tally struct {
	sync.Mutex
	figures
}

func (sum *tally) add(t *testing.T, f figures) {
	assert.LessOrEqual(t, f.afterServer, afterServerLimit, "the pause around a server's fault")
	assert.LessOrEqual(t, f.afterStore, afterStoreLimit, "the pause after a store's return")
	assert.LessOrEqual(t, f.slowest, callLimit, "the slowest call")
	sum.Lock()
	defer sum.Unlock()
	sum.figures = figures{
		faults: sum.faults + f.faults, calls: sum.calls + f.calls,
		acknowledged: sum.acknowledged + f.acknowledged, refused: sum.refused + f.refused, unsure: sum.unsure + f.unsure,
		afterServer: max(sum.afterServer, f.afterServer), afterStore: max(sum.afterStore, f.afterStore), slowest: max(sum.slowest, f.slowest),
	}
}

// Odd seeds are durable and even ones buffered. Any twenty in a row give each
// mode every fault alone at least twice, and two failovers.
func TestManySeedsKeepThePromises(t *testing.T) {
	t.Parallel()
	const alone, mixed = 6, 3
	all := slices.Concat(mixable, []fault{rollingStop, flood})
	var sums [2]tally
	t.Cleanup(func() { t.Logf("\ndurable:  %s\nbuffered: %s", sums[1].figures, sums[0].figures) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s, turn := setting{seed: seed, buffered: seed%2 == 0}, int(seed/2)
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, apptest.Build(t), s)
			for i := range alone {
				sums[seed%2].add(t, w.endure(all[(turn*alone+i)%len(all)]))
			}
			for range mixed {
				sums[seed%2].add(t, w.endure(w.pair()...))
			}
		})
		if turn%5 != 0 {
			continue
		}
		withSentinel := setting{seed: seed, buffered: s.buffered, sentinel: true}
		t.Run(withSentinel.String(), func(t *testing.T) {
			t.Parallel()
			faults := []fault{frozenInTx, failover}[turn/5%2:]
			sums[seed%2].add(t, newWorld(t, apptest.Build(t), withSentinel).endure(faults...))
		})
	}
}

// Each episode strikes while servers commit each other's writes. The seeds take the faults in turn.
func TestEightDistantServersKeepThePromises(t *testing.T) {
	t.Parallel()
	episodes := [][]fault{
		{holderStalled}, {holderKilled}, {holderFrozen}, {holderStopped}, {unsubscribed}, {redisKilled}, {commitCut},
		{redisFrozen}, {redisRewound}, {redisReset}, {redisFlushed}, {postgresCrash}, {postgresKick},
		{holderKilled, redisRewound}, {holderFrozen, redisFrozen}, {hangUps, unsubscribed}, {postgresMute}, {deletes}, {rollingStop},
	}
	const each = 6
	var sum tally
	t.Cleanup(func() { t.Logf("\neight servers: %s", sum.figures) })
	for seed := *firstSeed; seed < *firstSeed+min(*seeds, 6); seed++ {
		s := setting{seed: seed, distant: true}
		t.Run(s.String(), func(t *testing.T) {
			w := newWorld(t, apptest.Build(t), s)
			for i := range each {
				sum.add(t, w.endure(episodes[((seed-1)*each+uint64(i))%uint64(len(episodes))]...))
			}
		})
	}
}

func TestTheChecksCatchABuildThatRepeatsAnUnansweredWrite(t *testing.T) {
	t.Parallel()
	edit := apptest.Edit{File: "service/write/relay/contender.go", Old: " || outcome == Unanswered", New: ""}
	expectCaughtIn(t, setting{seed: 3, distant: true}, unsubscribed, edit)
}

func TestTheChecksCatchABuildThatBeginsAWriteAfterIts504(t *testing.T) {
	t.Parallel()
	edit := apptest.Edit{File: "service/write/committer.go", Old: "batch.BeginBy = e.Deadline", New: ""}
	expectCaughtIn(t, setting{seed: 3, distant: true}, holderStalled, edit)
}

func TestAFailoverOfPostgreSQLKeepsThePromises(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+min(*seeds, 4); seed++ {
		for standby, faults := range map[string][]fault{"synchronous": {readOnly, standbyDown, syncFailover}, "lagging": {lagFailover}} {
			s := setting{seed: seed, buffered: seed%2 == 0, standby: standby}
			t.Run(s.String(), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, apptest.Build(t), s)
				var sum tally
				for _, f := range faults {
					sum.add(t, w.endure(f))
				}
			})
		}
	}
}

// usage is what the first server holds.
type usage struct{ goroutines, descriptors, heapKB int }

var gauge = regexp.MustCompile(`(?m)^(go_goroutines|process_open_fds|go_memstats_heap_alloc_bytes) (\S+)$`)

// atRest waits until idle connections have been closed, and gives the least of
// many readings. Their own garbage brings about the collections that show the live heap.
func (w *world) atRest() usage {
	const idleConnections = 2*time.Minute + 5*time.Second
	time.Sleep(idleConnections)
	least, client := map[string]int{}, apptest.NewClient(w.t, w.metrics[0]).With("Connection", "close")
	for range 2000 {
		for _, found := range gauge.FindAllStringSubmatch(string(client.Get("/metrics").Expect(200).Body), -1) {
			value, err := strconv.ParseFloat(found[2], 64)
			require.NoError(w.t, err)
			if old, known := least[found[1]]; !known || int(value) < old {
				least[found[1]] = int(value)
			}
		}
	}
	require.Len(w.t, least, 3)
	return usage{least["go_goroutines"], least["process_open_fds"], least["go_memstats_heap_alloc_bytes"] >> 10}
}

func TestASoakLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, s := range []setting{{seed: *firstSeed}, {seed: *firstSeed, buffered: true}} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, apptest.Build(t), s)
			w.endure(hangUps) // What starts on first use is no leak.
			before := w.atRest()
			var sum tally
			for end := time.Now().Add(*soakFor); time.Now().Before(end); {
				sum.add(t, w.endure(w.pair()...))
			}
			after := w.atRest()
			t.Logf("\nsoak: %s\nbefore: %+v\nafter:  %+v", sum.figures, before, after)
			// Pools keep as many idle connections as the last busy moment needed, up to their size.
			assert.LessOrEqual(t, after.goroutines, before.goroutines+3)
			assert.LessOrEqual(t, after.descriptors, before.descriptors+10)
			assert.LessOrEqual(t, after.heapKB, before.heapKB+2048)
		})
	}
}
