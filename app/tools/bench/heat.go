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
	// warmUpLikes, for each server, open its pool and prepare its statements.
	warmUpLikes       = 200
	warmUpConnections = 32
)

// heat is one strategy's turn on empty stores.
type heat struct {
	strategy strategy.Strategy
	cells    []cell

	options Options
	stores  *stores
	servers []*strategy.Process
	pool    int
	// runs counts cells and warm-ups, so that each gets members of its own.
	runs int
}

func (h *heat) run(ctx context.Context, record func(cell, Sample)) (err error) {
	if err := h.stores.reset(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.stopServers()) }()
	if err := h.startServers(ctx); err != nil {
		return err
	}
	if err := h.fill(ctx); err != nil {
		return err
	}
	for _, c := range h.cells {
		if err := h.warmUp(ctx, c); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
		sample, err := h.measure(ctx, c)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		record(c, sample)
	}
	return nil
}

func (h *heat) startServers(ctx context.Context) error {
	for range slices.MaxFunc(h.cells, func(a, b cell) int { return a.servers - b.servers }).servers {
		server, err := strategy.Start(ctx, strategy.Spec{Name: h.strategy.Name, Stores: h.stores.urls()})
		if err != nil {
			return err
		}
		h.servers = append(h.servers, server)
	}
	return nil
}

func (h *heat) stopServers() (err error) {
	for _, server := range h.servers {
		err = errors.Join(err, server.Stop())
	}
	h.servers = nil
	return err
}

// flush has buffered servers write all that is pending, by stopping them, and
// returns how long that took. Redis keeps the loaded boards for their successors.
func (h *heat) flush(ctx context.Context) (time.Duration, error) {
	if h.strategy.Name != strategy.Buffered {
		return 0, nil
	}
	start := time.Now()
	if err := h.stopServers(); err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, h.startServers(ctx)
}

// fill runs once the servers have made the tables.
func (h *heat) fill(ctx context.Context) error {
	if err := h.stores.addBoards(ctx, max(h.cells[0].boards, manyBoards)); err != nil {
		return err
	}
	switch {
	case h.cells[0].name == big:
		return h.stores.addBigBoard(ctx)
	case h.strategy.Name == strategy.Buffered && slices.ContainsFunc(h.cells, func(c cell) bool { return c.boards > 1 }):
		return h.likeUnmeasured(ctx, manyBoards, connections) // Loads every board into Redis.
	default:
		return nil
	}
}

// warmUp sizes the rivals' pools for the cell, and fills them where they changed.
func (h *heat) warmUp(ctx context.Context, c cell) error {
	pool := h.options.SpreadPool
	if c.boards == 1 {
		pool = h.options.HotPool
	}
	if pool == h.pool {
		return nil
	}
	h.pool = pool
	if _, err := order(h.servers, strategy.Order{Pool: pool}); err != nil {
		return err
	}
	return h.likeUnmeasured(ctx, warmUpLikes*len(h.servers), max(pool, warmUpConnections)*len(h.servers))
}

// likeUnmeasured likes that many different boards.
func (h *heat) likeUnmeasured(ctx context.Context, likes, concurrency int) error {
	plan := planFor(h.servers, concurrency)
	plan.Requests = int64(likes)
	stats, err := hammer.Drive(ctx, plan, h.traffic(workloadNamed(spread)))
	if err != nil {
		return err
	}
	if stats.Failed() > 0 {
		return fmt.Errorf("%d likes failed, by status: %v", stats.Failed(), stats.Causes)
	}
	_, err = h.flush(ctx)
	return err
}

func (h *heat) traffic(w workload) *traffic {
	h.runs++
	return newTraffic(w, h.runs)
}

func planFor(servers []*strategy.Process, concurrency int) hammer.Plan {
	plan := hammer.Plan{APIKey: strategy.APIKey, Concurrency: concurrency, Timeout: requestTimeout}
	for _, server := range servers {
		plan.URLs = append(plan.URLs, server.URL)
	}
	return plan
}

// order gives each server the order, and sums what they have used. Only the
// first is profiled.
func order(servers []*strategy.Process, o strategy.Order) (sum strategy.Usage, err error) {
	for _, server := range servers {
		usage, err := server.Do(o)
		if err != nil {
			return sum, err
		}
		sum = strategy.Usage{CPU: sum.CPU + usage.CPU, Heap: sum.Heap + usage.Heap, PeakRSS: max(sum.PeakRSS, usage.PeakRSS)}
		o.Profile = ""
	}
	return sum, nil
}
