package bench

import (
	"math"
	"slices"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// Target is a figure that likelock aims for, beside the one measured.
type Target struct {
	Name     string  `json:"name"`
	Measured float64 `json:"measured"`
	Goal     float64 `json:"goal"`
	Unit     string  `json:"unit"`
	// AtMost makes the goal a ceiling instead of a floor.
	AtMost bool `json:"at_most"`
	Met    bool `json:"met"`
}

func atLeast(name string, measured, goal float64, unit string) Target {
	return Target{Name: name, Measured: measured, Goal: goal, Unit: unit, Met: measured >= goal}
}

func atMost(name string, measured, goal float64, unit string) Target {
	return Target{Name: name, Measured: measured, Goal: goal, Unit: unit, AtMost: true, Met: measured <= goal}
}

// targets leaves out those that the race did not measure.
func (r *Report) targets() []Target {
	wrong := math.NaN()
	if slices.ContainsFunc(r.Results, func(result *Result) bool { return strategy.Named(result.Strategy).Ours() }) {
		wrong = float64(len(r.broken()))
	}
	return slices.DeleteFunc(append(r.speedTargets(), atMost("Runs of likelock with a wrong count", wrong, 0, "")),
		func(t Target) bool { return math.IsNaN(t.Measured) || math.IsInf(t.Measured, 0) })
}

// speedTargets gives those for the stores' distance.
func (r *Report) speedTargets() []Target {
	two, eight := r.find(strategy.Likelock, hot, 2), r.find(strategy.Likelock, hot, 8)
	eightToBaseline := eight.against(r.bestBaseline(), perSecond).Median
	switch [2]time.Duration{r.PostgresDelay, r.RedisDelay} {
	case [2]time.Duration{}:
		return slices.Concat(r.ratioTargets(), r.filledTargets(), r.loopbackTargets())
	case [2]time.Duration{time.Millisecond, time.Millisecond}:
		return []Target{atLeast("One post, 8 servers, against one statement at its best", eightToBaseline, 5, "×")}
	case [2]time.Duration{5 * time.Millisecond, 5 * time.Millisecond}:
		return []Target{
			atLeast("One post, 8 servers, against one statement at its best", eightToBaseline, 3, "×"),
			atLeast("One post, 8 servers, against 2", 100*eight.against(two, perSecond).Median, 75, "%"),
			atMost("A lone client's median, against one statement",
				r.find(strategy.Likelock, lone, 1).against(r.find(strategy.RowLock, lone, 1), p50).Median, 2.2, "×"),
		}
	default:
		return nil
	}
}

// bestBaseline is one statement on one post, on the number of servers that suited it best.
func (r *Report) bestBaseline() (best *Result) {
	for _, n := range r.serverCounts(hot) {
		if result := r.find(strategy.RowLock, hot, n); result != nil && (best == nil || result.PerSecond.Median > best.PerSecond.Median) {
			best = result
		}
	}
	return best
}

// ratioTargets compares likelock with the last release and with plain SQL, round by round.
func (r *Report) ratioTargets() []Target {
	ratio := func(workload, rival string, figure func(Sample) float64) float64 {
		return r.find(strategy.Likelock, workload, 1).against(r.find(rival, workload, 1), figure).Median
	}
	toInserts := r.find(strategy.Likelock, batch, 1).against(r.find(strategy.Likelock, besideBatch, 1), perSecond).Median
	return []Target{
		atLeast("Likes on one post, against the last release", ratio(hot, strategy.Release, perSecond), 1.15, "×"),
		atLeast("Likes on 10,000 posts per CPU second, against the last release", ratio(spread, strategy.Release, perCPUSecond), 1.3, "×"),
		atLeast("Votes on 10,000 posts per CPU second, against the last release", ratio(votes, strategy.Release, perCPUSecond), 1.5, "×"),
		atMost("PostgreSQL's CPU for a lone client's like, against one statement", ratio(lone, strategy.RowLock, postgresCPU), 2, "×"),
		atLeast("Pages of 20 among 10,000 posts, against one query", ratio(pages, strategy.RowLock, perSecond), 1.2, "×"),
		atLeast("One page of 20 for all members, against one query", ratio(front, strategy.RowLock, perSecond), 2, "×"),
		atLeast("Batches of 1,000 likes, against plain inserts", 100*toInserts, 60, "%"),
		atMost("An idle server's statements, against the last release", 100*ratio(idle, strategy.Release, statements), 100.0/3, "%"),
		atMost("An idle server's Redis commands, against the last release", 100*ratio(idle, strategy.Release, commands), 100.0/3, "%"),
	}
}

// filledTargets compares each rate on a full table with that on an empty one.
func (r *Report) filledTargets() (targets []Target) {
	for _, w := range workloads() {
		share := r.find(strategy.Filled, w.name, 1).against(r.find(strategy.Likelock, w.name, 1), perSecond).Median
		targets = append(targets, atLeast(w.title+", with "+whole(r.Stored)+" reactions stored against none", 100*share, 80, "%"))
	}
	return targets
}

func (r *Report) loopbackTargets() []Target {
	ours := func(workload string) *Result { return r.find(strategy.Likelock, workload, 1) }
	rate := func(name, workload string) float64 { return r.find(name, workload, 1).spread(perSecond).Median }
	peakRSS := func(s Sample) float64 { return s.PeakRSS }
	generatorCPU := func(workload string) float64 {
		return r.find(strategy.Nothing, workload, 1).spread(func(s Sample) float64 { return s.GeneratorCPU }).Median
	}
	hotRate, two := rate(strategy.Likelock, hot), r.find(strategy.Likelock, hot, 2)

	return []Target{
		atLeast("One post, against one statement", hotRate/rate(strategy.RowLock, hot), 10, "×"),
		atLeast("One post, against stock redsync per request", hotRate/rate(strategy.Redsync, hot), 30, "×"),
		atLeast("One post, share of the do-nothing handler", 100*hotRate/rate(strategy.Nothing, hot), 50, "%"),
		atMost("One post, p99", ours(hot).spread(p99).Median, 250, " ms"),
		atLeast("10,000 posts, against one statement", rate(strategy.Likelock, spread)/rate(strategy.RowLock, spread), 2, "×"),
		atMost("A lone client's median, against one statement",
			ours(lone).spread(p50).Median/r.find(strategy.RowLock, lone, 1).spread(p50).Median, 2, "×"),
		atLeast("Two servers on one post, against one", 100*two.spread(perSecond).Median/hotRate, 80, "%"),
		atLeast("The slower of the two, share of their sum", 100*two.spread(func(s Sample) float64 { return s.LeastShare }).Median, 40, "%"),
		atLeast("The slower of the two, against one server",
			100*two.spread(func(s Sample) float64 { return s.LeastShare * s.PerSecond }).Median/hotRate, 40, "%"),
		atLeast("A post with 1,000,000 likes, against a new one", 100*rate(strategy.Likelock, big)/rate(strategy.Likelock, besideBig), 80, "%"),
		atLeast("Buffered on one post, against durable", rate(strategy.Buffered, hot)/hotRate, 1, "×"),
		atLeast("Buffered on 10,000 posts, against one statement", rate(strategy.Buffered, spread)/rate(strategy.RowLock, spread), 3, "×"),
		atMost("Peak memory with 256 connections", ours(hot).spread(peakRSS).Max, 100, " MB"),
		atMost("Peak memory with 2,560 connections", ours(crowd).spread(peakRSS).Max, 250, " MB"),
		atMost("Failed requests with 2,560 connections", ours(crowd).spread(func(s Sample) float64 { return float64(s.Failed) }).Max, 0, ""),
		atMost("Heap growth after likes on 100,000 posts", ours(churn).spread(func(s Sample) float64 { return s.HeapGrowth }).Max, 2, " MB"),
		atLeast("The generator's throughput, against wrk", 100*rate(strategy.Nothing, besideWrk)/rate(strategy.Nothing, wrk), 90, "%"),
		atMost("The generator's CPU per request, against wrk", generatorCPU(besideWrk)/generatorCPU(wrk), 1.25, "×"),
	}
}
