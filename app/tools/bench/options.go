package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// Options chooses what to race. Its tags make it the flags of likebench.
type Options struct {
	Strategies []string      `placeholder:"NAME" help:"Race only these: none, mutex, optimistic, pessimistic, rowlock, setnx, spin, redsync, pubsub, group, likelock, buffered, release, candidate, nothing."`
	Workloads  []string      `placeholder:"NAME" help:"Run only these: hot, spread, zipf, lone, classic; for likelock also big, crowd, churn; for nothing also wrk."`
	Servers    []int         `default:"1,2" help:"Run on one server, two, or both."`
	Rounds     int           `default:"3" help:"How often to measure each figure."`
	Duration   time.Duration `default:"1500ms" help:"How long hot and spread run on one server. Other runs last a fixed share of it."`
	HotPool    int           `default:"4" help:"PostgreSQL connections of each rival server, on one post."`
	SpreadPool int           `default:"16" help:"PostgreSQL connections of each rival server, on many posts."`
	Release    string        `type:"existingfile" placeholder:"FILE" help:"Also race this likelock binary, as the strategy release. Needs --candidate."`
	Candidate  string        `type:"existingfile" placeholder:"FILE" help:"The likelock binary to compare with --release, as the strategy candidate."`
	CPUProfile string        `name:"cpu-profile" type:"path" placeholder:"DIR" help:"Write a CPU profile of the first server for every measurement into this folder. Binaries are not profiled."`
}

// Validate names the first option that is out of bounds.
func (o Options) Validate() error {
	var strategies, choices []string
	for _, s := range strategy.All() {
		strategies = append(strategies, s.Name)
	}
	for _, w := range workloads() {
		if w.name != besideBig && w.name != besideWrk {
			choices = append(choices, w.name)
		}
	}
	switch {
	case !subset(o.Strategies, strategies):
		return fmt.Errorf("--strategies takes %s", strings.Join(strategies, ", "))
	case !subset(o.Workloads, choices):
		return fmt.Errorf("--workloads takes %s", strings.Join(choices, ", "))
	case (o.Release == "") != (o.Candidate == ""):
		return errors.New("give --release and --candidate together")
	case o.Release == "" && (slices.Contains(o.Strategies, strategy.Release) || slices.Contains(o.Strategies, strategy.Candidate)):
		return errors.New("the strategies release and candidate need --release and --candidate")
	case !subset(o.Servers, []int{1, 2}):
		return errors.New("--servers takes 1, 2 or both")
	case o.Rounds < 1 || o.Rounds > 100:
		return errors.New("--rounds must be from 1 to 100")
	case o.Duration < 100*time.Millisecond || o.Duration > 10*time.Minute:
		return errors.New("--duration must be from 100ms to 10m")
	case min(o.HotPool, o.SpreadPool) < 1 || max(o.HotPool, o.SpreadPool) > maxPool:
		return fmt.Errorf("--hot-pool and --spread-pool must be from 1 to %d", maxPool)
	case len(o.runs()) == 0:
		return errors.New("none of these strategies runs these workloads on this many servers")
	}
	return nil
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
		if chosen(o.Strategies, s.Name) && len(trials) > 0 && (!s.IsBinary() || o.binary(s) != "") {
			runs = append(runs, run{strategy: s, trials: trials})
		}
	}
	for round := range o.Rounds {
		for _, s := range strategiesOfRound(round) {
			// One post goes first, so that its peak memory is its own.
			trials := o.trials([]int{1, 2}, hot, lone, spread, zipf)
			if round == o.Rounds-1 && s.Stores() {
				trials = append(trials, o.classicTrials(s)...)
			}
			add(s, trials)
		}
	}
	one := []int{1}
	for _, s := range strategy.All() {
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

// strategiesOfRound swaps the two binaries in every other round, so that neither always goes first.
func strategiesOfRound(round int) []strategy.Strategy {
	all := strategy.All()
	if i := slices.IndexFunc(all, strategy.Strategy.IsBinary); round%2 == 1 {
		all[i], all[i+1] = all[i+1], all[i]
	}
	return all
}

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
	trials := o.trials([]int{1, 2}, classic)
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
