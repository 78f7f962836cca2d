package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// jobClient is the number of the clients who write to a job's targets. Their calls are in no history for Porcupine.
const jobClient = maxClients

// job is a call that changes many reactions in steps, on targets of its own.
type job struct {
	*episode
	// prefix starts the id of each of its targets.
	prefix       string
	method, path string
	body         any

	// live is the boards that take likes by new members, and views, while it runs.
	live []apptest.Target
	// renamed has each of those whose likes and views are to end up on another.
	renamed map[apptest.Target]apptest.Target
	// want is all other reactions that its targets must have in the end, with their times.
	want []given
	// flaws has what was found wrong before the end.
	flaws []error
}

func (e *episode) newJob() *job {
	e.job = &job{episode: e, prefix: fmt.Sprint(e.episodes, "-job-")}
	return e.job
}

// count runs a query whose parameter is the job's prefix.
func (j *job) count(query string) (n int) {
	require.NoError(j.t, j.db.Get(&n, query, j.prefix))
	return n
}

// expect notes a flaw unless a query gives want.
func (j *job) expect(want int, what, query string) {
	if got := j.count(query); got != want {
		j.flaws = append(j.flaws, fmt.Errorf("%w: there are %d %s, and not %d", errBroken, got, what, want))
	}
}

// startWriting has a client on each server write to the live boards. It returns once each board has taken both writes.
func (j *job) startWriting() (stop func()) {
	var (
		clients sync.WaitGroup
		stopped atomic.Bool
	)
	stop = func() {
		stopped.Store(true)
		clients.Wait()
	}
	j.t.Cleanup(stop)
	for server := range j.servers {
		random := rand.New(rand.NewPCG(j.random.Uint64(), 0))
		clients.Go(func() {
			for !stopped.Load() {
				j.send(call{
					Client: jobClient, Server: server, Target: j.live[random.IntN(len(j.live))],
					Verb: []verb{like, view}[random.IntN(2)], Member: int(j.lastMember.Add(1)),
				})
				time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
			}
		})
	}
	j.awaitWriting(j.live)
	return stop
}

func (j *job) awaitWriting(boards []apptest.Target) {
	since := j.now()
	for _, board := range boards {
		for _, v := range []verb{like, view} {
			j.awaitCall("a "+string(v), since, board, func(c call) bool { return c.Verb == v && c.acknowledged() })
		}
	}
}

// killWhen makes the call on the victim, and kills that once reached holds. It says whether the call got no reply.
func (j *job) killWhen(reached func() bool) (cutShort bool) {
	server, replies := j.servers[j.victim], make(chan apptest.Reply, 1)
	send := func() { replies <- server.Do(j.method, j.path, j.body) }
	go send()
	j.await("the job to reach the point at which it is killed", func() bool {
		if reached() {
			return true
		}
		if len(replies) > 0 { // It has waited too long for a row.
			<-replies
			go send()
		}
		return false
	})
	server.Kill()
	cutShort = (<-replies).Err != nil
	j.flaws = append(j.flaws, j.checkCounts(j.prefix))
	return cutShort
}

// killMidway kills a server that has done a part of the job. left is a query for how much is still to do. The row that
// the query hold locks keeps the job from ending first. The kill may come in any step up to that row's.
func (j *job) killMidway(left, hold string) {
	all := j.count(left)
	holder := j.db.MustBegin()
	defer func() { require.NoError(j.t, holder.Rollback()) }()
	j.await("the row to hold", func() bool {
		n, err := holder.MustExec(hold, j.prefix).RowsAffected()
		return err == nil && n == 1
	})
	server := j.chooseVictim()
	j.await("a server to be killed in the middle of the job", func() bool {
		cutShort := j.killWhen(func() bool { return j.count(left) < all })
		if !cutShort {
			server.Restart()
		}
		return cutShort
	})
	require.Positive(j.t, j.count(left), "the job has ended before its server was killed")
}

// complete repeats the call on the first server until it succeeds.
func (j *job) complete() {
	for deadline := time.Now().Add(apptest.Patience); ; time.Sleep(20 * time.Millisecond) {
		reply := j.servers[0].Do(j.method, j.path, j.body)
		if failed := reply.Status == 503 || reply.Status == 504; !failed || time.Now().After(deadline) {
			assert.Equal(j.t, 2, reply.Status/100, reply)
			return
		}
	}
}

// finish has another server go on with the job, beside the episode's other fault. Its heal repeats the call once
// more, which must change nothing, and then runs after.
func (j *job) finish(stopWriting, after func()) (heal func()) {
	var repeating sync.WaitGroup
	repeating.Go(j.complete)
	j.t.Cleanup(repeating.Wait)
	revive := j.revive(j.servers[j.victim].Restart)
	return func() {
		repeating.Wait()
		j.complete()
		j.awaitWriting(slices.DeleteFunc(slices.Clone(j.live), func(board apptest.Target) bool { return j.home(board) != board }))
		stopWriting()
		after()
		revive()
	}
}

// home is where a live board's likes and views must be in the end.
func (j *job) home(board apptest.Target) apptest.Target {
	if other, found := j.renamed[board]; found {
		return other
	}
	return board
}

// check holds the job's targets against the promises.
func (j *job) check() error {
	errs := slices.Clone(j.flaws)
	for _, board := range j.live {
		if j.home(board) == board {
			errs = append(errs, j.checkStored(board), j.checkViews(board)) // The first waits for the flushes.
		}
	}
	return errors.Join(append(errs, j.checkReactions(), j.checkTables(j.prefix))...)
}

func (j *job) checkViews(board apptest.Target) error {
	views := map[verdict]int{}
	for _, c := range j.where(func(c call) bool { return c.Verb == view && j.home(c.Target) == board && c.Status != 404 }) {
		views[c.Verdict]++
	}
	if n := j.stored(board).Views; n < views[answered] || n > views[answered]+views[maybe] {
		return fmt.Errorf("%w: a view is lost or doubled: %v has %d, after %d that were acknowledged and %d unanswered",
			errBroken, board, n, views[answered], views[maybe])
	}
	return nil
}

// checkReactions requires those of want and the acknowledged likes, and allows only unanswered likes beside them.
func (j *job) checkReactions() error {
	times := map[string]time.Time{}
	for _, g := range j.storedUnder(j.prefix) {
		times[g.String()] = g.At
	}
	want := slices.Clone(j.want)
	for _, c := range j.where(func(c call) bool { return c.Client == jobClient && c.Verb == like }) {
		g := given{Target: j.home(c.Target), Reaction: "like", Member: j.memberID(c.Member)}
		if c.acknowledged() {
			want = append(want, g)
		} else if c.Verdict == maybe {
			delete(times, g.String())
		}
	}
	for _, g := range want {
		switch at, found := times[g.String()]; {
		case !found:
			return fmt.Errorf("%w: a reaction is lost: %s", errBroken, g)
		case !g.At.IsZero() && !at.Equal(g.At):
			return fmt.Errorf("%w: %s has the time %s, and not %s", errBroken, g, at, g.At)
		}
		delete(times, g.String())
	}
	for line := range times {
		return fmt.Errorf("%w: a reaction is stored that should not be: %s", errBroken, line)
	}
	return nil
}
