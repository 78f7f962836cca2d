package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
	"github.com/likelock/likelock/app/tools/release"
)

// Run races the chosen strategies on stores of its own, and writes a line to
// progress for each measurement. The program must call strategy.ServeIfAsked
// first thing, because the servers are copies of it.
func Run(ctx context.Context, o Options, progress io.Writer) (_ *Report, err error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if o.CPUProfile != "" {
		if err := os.MkdirAll(o.CPUProfile, 0o750); err != nil {
			return nil, err
		}
	}
	if o.Release == "" && o.races(strategy.Named(strategy.Release)) {
		if o.Release, err = release.Binary(ctx, release.Last); err != nil {
			return nil, fmt.Errorf("building the last release: %w", err)
		}
	}
	stores, err := startStores(ctx, o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stores.close()) }()
	report, err := newReport(ctx, o, stores)
	if err != nil {
		return nil, err
	}

	start, runs, bestPools := time.Now(), o.runs(), map[trial]int{}
	var loads int
	for i, r := range runs {
		say := func(format string, args ...any) {
			_, _ = fmt.Fprintf(progress, "[%d/%d %3.0fs] %-11s %s\n", // Progress that is lost costs nothing.
				i+1, len(runs), time.Since(start).Seconds(), r.strategy.Name, fmt.Sprintf(format, args...))
		}
		if _, err := exec.LookPath(wrk); err != nil && r.trials[0].name == wrk {
			say("wrk is not installed, so the generator is not checked against it")
			continue
		}
		r.options, r.stores, r.say, r.bestPools, r.loads = o, stores, say, bestPools, &loads
		err := r.execute(ctx, func(c trial, s Sample) {
			report.add(r.strategy, c, s)
			if c.name == idle {
				say("%-10s %.1f statements and %.1f Redis commands a second", c.name, s.Statements, s.Commands)
				return
			}
			say("%-10s on %d: %6.0f/s, %6.0f/s of CPU, p99 %.1f ms, %d failed", c.name, c.servers, s.PerSecond, s.PerCPUSecond, s.P99, s.Failed)
		})
		if ctx.Err() != nil {
			return nil, errors.New("interrupted")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.strategy.Name, err)
		}
	}
	report.Targets = report.targets()
	return report, nil
}

func newReport(ctx context.Context, o Options, stores *stores) (*Report, error) {
	versions, describeErr := stores.describe(ctx)
	ping, err := stores.roundTrip(ctx)
	r := &Report{PostgresDelay: o.Delay, RedisDelay: o.redisDelay(), Stored: o.Stored}
	r.Setting = fmt.Sprintf("%s/%s, %d cores, %s, %s; %s (a PING takes %s ms). Rounds: %d, of %s",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), versions, r.distance(), number(ping), o.Rounds, o.Duration)
	return r, errors.Join(describeErr, err)
}
