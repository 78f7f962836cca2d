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
	Strategies []string      `placeholder:"NAME" help:"Race only these: none, mutex, optimistic, pessimistic, rowlock, setnx, spin, redsync, pubsub, group, likelock, buffered, nothing."`
	Workloads  []string      `placeholder:"NAME" help:"Run only these: hot, spread, zipf, lone, classic; for likelock also big, crowd, churn; for nothing also wrk."`
	Servers    []int         `default:"1,2" help:"Run on one server, two, or both."`
	Rounds     int           `default:"3" help:"How often to measure each figure."`
	Duration   time.Duration `default:"1500ms" help:"How long hot and spread run on one server. Other runs last a fixed share of it."`
	HotPool    int           `default:"4" help:"PostgreSQL connections of each rival server, on one post."`
	SpreadPool int           `default:"16" help:"PostgreSQL connections of each rival server, on many posts."`
	CPUProfile string        `name:"cpu-profile" type:"path" placeholder:"DIR" help:"Write a CPU profile of the first server for every run into this folder."`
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
	case !subset(o.Servers, []int{1, 2}):
		return errors.New("--servers takes 1, 2 or both")
	case o.Rounds < 1 || o.Rounds > 100:
		return errors.New("--rounds must be from 1 to 100")
	case o.Duration < 100*time.Millisecond || o.Duration > 10*time.Minute:
		return errors.New("--duration must be from 100ms to 10m")
	case min(o.HotPool, o.SpreadPool) < 1 || max(o.HotPool, o.SpreadPool) > maxPool:
		return fmt.Errorf("--hot-pool and --spread-pool must be from 1 to %d", maxPool)
	case len(o.heats()) == 0:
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

// heats lays out the whole race.
func (o Options) heats() []heat {
	var heats []heat
	add := func(s strategy.Strategy, cells []cell) {
		if chosen(o.Strategies, s.Name) && len(cells) > 0 {
			heats = append(heats, heat{strategy: s, cells: cells})
		}
	}
	for round := range o.Rounds {
		for _, s := range strategy.All() {
			// One post goes first, so that its peak memory is its own.
			cells := o.cells([]int{1, 2}, hot, lone, spread, zipf)
			if round == o.Rounds-1 && s.Stores() {
				cells = append(cells, o.classicCells(s)...)
			}
			add(s, cells)
		}
	}
	one := []int{1}
	for _, s := range strategy.All() {
		switch s.Name {
		case strategy.Likelock:
			add(s, o.alternate(big, besideBig))
			add(s, o.cells(one, crowd))
			add(s, o.cells(one, churn))
		case strategy.Nothing:
			add(s, o.alternate(wrk, besideWrk))
		}
	}
	return heats
}

func (o Options) cells(servers []int, names ...string) (cells []cell) {
	for _, name := range names {
		for _, n := range servers {
			if chosen(o.Workloads, name) && chosen(o.Servers, n) {
				cells = append(cells, cell{workloadNamed(name), n})
			}
		}
	}
	return cells
}

// classicCells keeps to the most servers chosen, since 8,000 likes take the slow
// strategies long. Only the mutex has another outcome on one server than on two.
func (o Options) classicCells(s strategy.Strategy) []cell {
	cells := o.cells([]int{1, 2}, classic)
	if s.Name == strategy.Mutex || len(cells) == 0 {
		return cells
	}
	return cells[len(cells)-1:]
}

// alternate runs a workload and the one that it is compared with, turn about.
func (o Options) alternate(name, beside string) []cell {
	cells := o.cells([]int{1}, name)
	if len(cells) == 0 {
		return nil
	}
	return slices.Repeat(append(cells, cell{workloadNamed(beside), 1}), o.Rounds)
}
