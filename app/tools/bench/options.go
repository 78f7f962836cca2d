package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

const (
	maxServers = 16
	maxStored  = 100_000_000
	maxDelay   = 100 * time.Millisecond
)

// Options chooses what to race. Its tags make it the flags of likebench.
type Options struct {
	Strategies []string       `placeholder:"NAME" help:"Race only these: none, mutex, optimistic, pessimistic, rowlock, setnx, spin, redsync, pubsub, bare, group, likelock, buffered, filled, release, candidate, nothing."`
	Workloads  []string       `placeholder:"NAME" help:"Run only these: hot, spread, zipf, lone, classic; for rowlock and likelock also pages, front; for likelock also views, votes, batch, idle, big, crowd, churn; for nothing also wrk."`
	Servers    []int          `default:"1,2" help:"Run on each of these numbers of servers."`
	Delay      time.Duration  `help:"Add this to every round trip to PostgreSQL and Redis."`
	RedisDelay *time.Duration `placeholder:"DURATION" help:"Give Redis this delay instead."`
	Rounds     int            `default:"3" help:"How often to measure each figure."`
	Duration   time.Duration  `default:"1500ms" help:"How long most workloads run. zipf and lone take half of it, and idle five times as long."`
	HotPool    int            `help:"PostgreSQL connections of each rival server, on one post. Without it, rowlock gets its best and the others 4."`
	SpreadPool int            `help:"The same on many posts, where the others get 16."`
	Release    string         `type:"existingfile" placeholder:"FILE" help:"Also race this likelock binary, as the strategy release. Without it, that strategy is the last release, built from git."`
	Candidate  string         `type:"existingfile" placeholder:"FILE" help:"Also race this likelock binary, as the strategy candidate."`
	Stored     int            `default:"10000000" help:"How many reactions the database of the strategy filled starts with. That strategy runs only if named."`
	CPUProfile string         `name:"cpu-profile" type:"path" placeholder:"DIR" help:"Write a CPU profile of the first server for every measurement into this folder. Binaries are not profiled."`
}

// Validate names the first option that is out of bounds.
func (o Options) Validate() error {
	var strategies, choices []string
	for _, s := range strategy.All() {
		strategies = append(strategies, s.Name)
	}
	for _, w := range workloads() {
		if !slices.Contains([]string{besideBig, besideWrk, besideBatch}, w.name) {
			choices = append(choices, w.name)
		}
	}
	switch {
	case !subset(o.Strategies, strategies):
		return fmt.Errorf("--strategies takes %s", strings.Join(strategies, ", "))
	case !subset(o.Workloads, choices):
		return fmt.Errorf("--workloads takes %s", strings.Join(choices, ", "))
	case o.Candidate == "" && slices.Contains(o.Strategies, strategy.Candidate):
		return errors.New("the strategy candidate needs --candidate")
	case slices.Contains(o.Strategies, strategy.Filled) && (o.Stored < filledTargets || o.Stored > maxStored):
		return fmt.Errorf("--stored must be from %d to %d", filledTargets, maxStored)
	case len(o.Servers) == 0 || slices.Min(o.Servers) < 1 || slices.Max(o.Servers) > maxServers:
		return fmt.Errorf("--servers takes numbers from 1 to %d", maxServers)
	case min(o.Delay, o.redisDelay()) < 0 || max(o.Delay, o.redisDelay()) > maxDelay:
		return fmt.Errorf("--delay and --redis-delay must be from 0 to %s", maxDelay)
	case o.Rounds < 1 || o.Rounds > 100:
		return errors.New("--rounds must be from 1 to 100")
	case o.Duration < 100*time.Millisecond || o.Duration > 10*time.Minute:
		return errors.New("--duration must be from 100ms to 10m")
	case min(o.HotPool, o.SpreadPool) < 0 || max(o.HotPool, o.SpreadPool) > maxPool:
		return fmt.Errorf("--hot-pool and --spread-pool must be from 1 to %d", maxPool)
	case len(o.runs()) == 0:
		return errors.New("none of these strategies runs these workloads on this many servers")
	}
	return nil
}

func (o Options) redisDelay() time.Duration {
	if o.RedisDelay != nil {
		return *o.RedisDelay
	}
	return o.Delay
}

// races leaves out the binaries unless they are named or given, and the full table unless it is named.
func (o Options) races(s strategy.Strategy) bool {
	byDefault := s.Name != strategy.Filled && (!s.IsBinary() || o.binary(s) != "")
	return slices.Contains(o.Strategies, s.Name) || (len(o.Strategies) == 0 && byDefault)
}

func subset[T comparable](chosen, all []T) bool {
	return !slices.ContainsFunc(chosen, func(v T) bool { return !slices.Contains(all, v) })
}

// chosen treats an empty choice as a choice of everything.
func chosen[T comparable](choice []T, v T) bool {
	return len(choice) == 0 || slices.Contains(choice, v)
}

// runs lays out the whole race.
func (o Options) runs() []run {
	var runs []run
	add := func(s strategy.Strategy, trials []trial) {
		if o.races(s) && len(trials) > 0 {
			runs = append(runs, run{strategy: s, trials: trials})
		}
	}
	one := []int{1}
	for round := range o.Rounds {
		for _, s := range inTurn(round, strategy.All()) {
			add(s, o.roundTrials(s, round))
		}
		// Each of these gets a run, so that all start with an empty table.
		for _, batches := range o.trials(one, batch) {
			for _, name := range inTurn(round, []string{strategy.Release, strategy.Candidate, strategy.Filled, strategy.Likelock, besideBatch}) {
				if name == besideBatch {
					add(strategy.Named(strategy.Likelock), []trial{{workloadNamed(besideBatch), 1}})
				} else {
					add(strategy.Named(name), []trial{batches})
				}
			}
		}
	}
	for _, s := range strategy.All() {
		if s.Name == strategy.Likelock || s.IsBinary() {
			add(s, o.trials(one, idle)) // Its counts do not drift with the machine's speed, so once is enough.
		}
		switch s.Name {
		case strategy.Likelock:
			add(s, o.alternate(big, besideBig))
			add(s, o.trials(one, crowd))
			add(s, o.trials(one, churn))
		case strategy.Nothing:
			add(s, o.alternate(wrk, besideWrk))
		}
	}
	return runs
}

// roundTrials gives the trials that share a strategy's run in one round.
func (o Options) roundTrials(s strategy.Strategy, round int) []trial {
	servers := o.serverCounts()
	// One post goes first, so that its peak memory is its own. A lone client has no use for more servers.
	trials := slices.Concat(o.trials(servers, hot), o.trials(servers[:1], lone), o.trials(servers, spread, zipf))
	if s.Ours() {
		trials = append(trials, o.trials(servers, views, votes)...)
	}
	if round == o.Rounds-1 && s.Stores() {
		trials = append(trials, o.classicTrials(s)...)
	}
	// Pages go last, so that no write meets the likes that are stored for them. All rivals would read them alike.
	if s.Ours() || s.Name == strategy.RowLock {
		trials = append(trials, o.trials(servers, pages, front)...)
	}
	return trials
}

// inTurn reverses the order in every other round, so that nothing always goes first.
func inTurn[T any](round int, all []T) []T {
	if round%2 == 1 {
		slices.Reverse(all)
	}
	return all
}

func (o Options) serverCounts() []int { return slices.Compact(slices.Sorted(slices.Values(o.Servers))) }

// binary is the path of the strategy's executable.
func (o Options) binary(s strategy.Strategy) string {
	if s.Name == strategy.Release {
		return o.Release
	}
	return o.Candidate
}

func (o Options) trials(servers []int, names ...string) (trials []trial) {
	for _, name := range names {
		for _, n := range servers {
			if chosen(o.Workloads, name) && chosen(o.Servers, n) {
				trials = append(trials, trial{workloadNamed(name), n})
			}
		}
	}
	return trials
}

// classicTrials keeps to the most servers chosen, since 8,000 likes take the slow
// strategies long. Only the mutex has another outcome on one server than on two.
func (o Options) classicTrials(s strategy.Strategy) []trial {
	trials := o.trials(o.serverCounts(), classic)
	if s.Name == strategy.Mutex || len(trials) == 0 {
		return trials
	}
	return trials[len(trials)-1:]
}

// alternate runs a workload and the one that it is compared with, in alternation.
func (o Options) alternate(name, beside string) []trial {
	trials := o.trials([]int{1}, name)
	if len(trials) == 0 {
		return nil
	}
	return slices.Repeat(append(trials, trial{workloadNamed(beside), 1}), o.Rounds)
}
