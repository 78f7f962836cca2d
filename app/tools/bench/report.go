package bench

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// Report is all that a race measured.
type Report struct {
	Setting       string        `json:"setting"`
	PostgresDelay time.Duration `json:"postgres_delay_ns"`
	RedisDelay    time.Duration `json:"redis_delay_ns"`
	// Stored is how many reactions the strategy filled started with.
	Stored  int       `json:"stored"`
	Targets []Target  `json:"targets"`
	Results []*Result `json:"results"`
}

// Result holds every round of one strategy in one trial.
type Result struct {
	Strategy string   `json:"strategy"`
	Workload string   `json:"workload"`
	Servers  int      `json:"servers"`
	Rounds   []Sample `json:"rounds"`
	// Figures over the rounds.
	PerSecond Spread `json:"per_second"`
	P50       Spread `json:"p50_ms"`
	P99       Spread `json:"p99_ms"`
}

// Spread sums up one figure over the rounds.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func (r *Report) add(s strategy.Strategy, c trial, sample Sample) {
	result := r.find(s.Name, c.name, c.servers)
	if result == nil {
		result = &Result{Strategy: s.Name, Workload: c.name, Servers: c.servers}
		r.Results = append(r.Results, result)
	}
	result.Rounds = append(result.Rounds, sample)
	result.PerSecond, result.P50, result.P99 = result.spread(perSecond), result.spread(p50), result.spread(p99)
}

// find returns nil for what was not measured.
func (r *Report) find(strategy, workload string, servers int) *Result {
	for _, result := range r.Results {
		if result.Strategy == strategy && result.Workload == workload && result.Servers == servers {
			return result
		}
	}
	return nil
}

// serverCounts gives the numbers of servers that a workload ran on, in rising order.
func (r *Report) serverCounts(workload string) (counts []int) {
	for _, result := range r.Results {
		if result.Workload == workload {
			counts = append(counts, result.Servers)
		}
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}

// distance says how far away the stores were.
func (r *Report) distance() string {
	away := func(delay time.Duration) string {
		if delay == 0 {
			return "on loopback"
		}
		return fmt.Sprintf("%g ms away", float64(delay)/float64(time.Millisecond))
	}
	if r.PostgresDelay == r.RedisDelay {
		return "stores " + away(r.PostgresDelay)
	}
	return "PostgreSQL " + away(r.PostgresDelay) + ", Redis " + away(r.RedisDelay)
}

// Err reports a wrong count from a strategy that promises exact ones. A missed
// speed target is a figure to read, not an error.
func (r *Report) Err() error {
	if broken := r.broken(); len(broken) > 0 {
		return fmt.Errorf("%s gave a wrong count in %s on %d servers", broken[0].Strategy, broken[0].Workload, broken[0].Servers)
	}
	return nil
}

func (r *Report) broken() []*Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result *Result) bool {
		return !strategy.Named(result.Strategy).Ours() || result.total().Exact
	})
}

func perSecond(s Sample) float64    { return s.PerSecond }
func perCPUSecond(s Sample) float64 { return s.PerCPUSecond }
func postgresCPU(s Sample) float64  { return s.PostgresCPU }
func redisCPU(s Sample) float64     { return s.RedisCPU }
func serverCPU(s Sample) float64    { return s.ServerCPU }
func statements(s Sample) float64   { return s.Statements }
func commands(s Sample) float64     { return s.Commands }
func p50(s Sample) float64          { return s.P50 }
func p99(s Sample) float64          { return s.P99 }

// spread is all NaN for a nil result, and so is whatever is worked out from it.
func (r *Result) spread(figure func(Sample) float64) Spread {
	if r == nil {
		return Spread{math.NaN(), math.NaN(), math.NaN()}
	}
	var values []float64
	for _, round := range r.Rounds {
		values = append(values, figure(round))
	}
	return spreadOf(values)
}

// against divides a figure round by round, so that a drift in the machine's
// speed affects both sides of each ratio. It is all NaN if either result is nil.
func (r *Result) against(base *Result, figure func(Sample) float64) Spread {
	if r == nil || base == nil {
		return (*Result)(nil).spread(figure)
	}
	var ratios []float64
	for i, round := range r.Rounds {
		ratios = append(ratios, figure(round)/figure(base.Rounds[i]))
	}
	return spreadOf(ratios)
}

func spreadOf(values []float64) Spread {
	slices.Sort(values)
	n := len(values)
	return Spread{Median: (values[(n-1)/2] + values[n/2]) / 2, Min: values[0], Max: values[n-1]}
}

// total adds up the counts of all rounds.
func (r *Result) total() Sample {
	sum := Sample{Exact: true}
	for _, s := range r.Rounds {
		sum.Sent += s.Sent
		sum.Failed += s.Failed
		sum.Liked += s.Liked
		sum.Stored += s.Stored
		sum.Exact = sum.Exact && s.Exact
	}
	return sum
}

// outcome says in a few words what became of the likes.
func (r *Result) outcome() string {
	switch sum := r.total(); {
	case !strategy.Named(r.Strategy).Stores():
		return "stores nothing"
	case sum.Stored < sum.Liked:
		return "loses " + percent(sum.Liked-sum.Stored, sum.Liked)
	case !sum.Exact:
		return "wrong"
	case sum.Failed > 0:
		return "refuses " + percent(sum.Failed, sum.Sent)
	default:
		return exact
	}
}

const exact = "exact"

// percent never rounds a part to nothing or to the whole.
func percent(part, whole int64) string {
	switch p := 100 * float64(part) / float64(whole); {
	case p < 1:
		return "under 1%"
	case p > 99 && part < whole:
		return "over 99%"
	default:
		return fmt.Sprintf("%.0f%%", p)
	}
}
