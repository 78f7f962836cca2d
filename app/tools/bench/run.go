package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	requestTimeout = time.Minute
	// warmUpLikes, or two for each connection, open the pools and prepare the statements.
	warmUpLikes       = 200
	warmUpConnections = 32
)

// server is a *strategy.Process or a *strategy.Binary.
type server interface {
	BaseURL() string
	PID() int
	Stop() error
}

// run is one strategy's trials on empty stores.
type run struct {
	strategy strategy.Strategy
	trials   []trial

	options Options
	stores  *stores
	say     func(format string, args ...any)
	// bestPools is what findBestPool found. All runs share it.
	bestPools map[trial]int
	servers   []server
	// warm is how many servers are warmed up, with pool connections each.
	warm, pool int
	// loads counts the trials and warm-ups of all runs, so that each gets members of its own.
	loads *int
}

func (r *run) execute(ctx context.Context, record func(trial, Sample)) (err error) {
	if err := r.stores.reset(ctx, r.strategy.Name == strategy.Filled); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.stopServers()) }()
	if err := r.startServers(ctx); err != nil {
		return err
	}
	for _, c := range r.trials {
		if err := r.fill(ctx, c); err != nil {
			return err
		}
		pool, err := r.poolFor(ctx, c)
		if err == nil {
			err = r.warmUp(ctx, c.servers, pool)
		}
		if err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
		sample, err := r.measure(ctx, c)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		sample.Pool = pool
		record(c, sample)
	}
	return nil
}

func (r *run) startServers(ctx context.Context) error {
	for range slices.MaxFunc(r.trials, func(a, b trial) int { return a.servers - b.servers }).servers {
		server, err := r.startServer(ctx)
		if err != nil {
			return err
		}
		r.servers = append(r.servers, server)
	}
	return nil
}

func (r *run) startServer(ctx context.Context) (server, error) {
	if r.strategy.IsBinary() {
		return strategy.StartBinary(ctx, r.options.binary(r.strategy), r.stores.urls())
	}
	return strategy.Start(ctx, strategy.Spec{Name: r.strategy.Name, Stores: r.stores.urls()})
}

func (r *run) stopServers() (err error) {
	for _, server := range r.servers {
		err = errors.Join(err, server.Stop())
	}
	r.servers = nil
	return err
}

// flush has buffered servers write all that is pending, by stopping them, and
// returns how long that took. Redis keeps the loaded boards for their successors.
func (r *run) flush(ctx context.Context) (time.Duration, error) {
	if r.strategy.Name != strategy.Buffered {
		return 0, nil
	}
	start := time.Now()
	if err := r.stopServers(); err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, r.startServers(ctx)
}

// warmUp sizes the pools of the first n servers, and fills those that are new or changed.
func (r *run) warmUp(ctx context.Context, n, pool int) error {
	if pool == r.pool && n <= r.warm {
		return nil
	}
	r.warm, r.pool = n, pool
	if _, err := order(r.servers[:n], strategy.Order{Pool: pool}); err != nil {
		return err
	}
	return r.likeUnmeasured(ctx, r.servers[:n], max(warmUpLikes, 2*max(pool, warmUpConnections)*n), max(pool, warmUpConnections)*n)
}

// likeUnmeasured likes that many different boards.
func (r *run) likeUnmeasured(ctx context.Context, servers []server, likes, concurrency int) error {
	plan := planFor(servers, concurrency)
	plan.Requests = int64(likes)
	stats, err := hammer.Drive(ctx, plan, r.traffic(workloadNamed(spread)))
	if err != nil {
		return err
	}
	if stats.Failed() > 0 {
		return fmt.Errorf("%d likes failed, by status: %v", stats.Failed(), stats.Causes)
	}
	_, err = r.flush(ctx)
	return err
}

func (r *run) traffic(w workload) *traffic {
	*r.loads++
	return newTraffic(w, *r.loads)
}

// script is a trial's requests, and the check of what came of them.
type script interface {
	hammer.Script
	audit(s *Sample, before, after snapshot)
}

// script also gives what PostgreSQL holds before the requests.
func (r *run) script(ctx context.Context, w workload) (script, snapshot, error) {
	before, err := r.snapshot(ctx, w)
	if w.pages > 0 {
		return newPageTraffic(w.pages, before.counts), before, err
	}
	return r.traffic(w), before, err
}

func planFor(servers []server, concurrency int) hammer.Plan {
	plan := hammer.Plan{APIKey: strategy.APIKey, Concurrency: concurrency, Timeout: requestTimeout}
	for _, server := range servers {
		plan.URLs = append(plan.URLs, server.BaseURL())
	}
	return plan
}

// order gives each server the order, and sums the memory that they use. Only the
// first is profiled. A binary takes no orders, so its memory is not measured.
func order(servers []server, o strategy.Order) (sum strategy.Usage, err error) {
	for _, server := range servers {
		process, ok := server.(*strategy.Process)
		if !ok {
			continue
		}
		usage, err := process.Do(o)
		if err != nil {
			return sum, err
		}
		sum = strategy.Usage{Heap: sum.Heap + usage.Heap, PeakRSS: max(sum.PeakRSS, usage.PeakRSS)}
		o.Profile = ""
	}
	return sum, nil
}
