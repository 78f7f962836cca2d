package bench

import (
	"context"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	// The rivals' pools, unless a flag sets them or they are the baseline's.
	usualHotPool    = 4
	usualSpreadPool = 16
	// A pool is tried for a third of the trial's time, within these bounds.
	shortestProbe = 100 * time.Millisecond
	longestProbe  = 2 * time.Second
)

// poolFor gives the PostgreSQL connections that each of a rival's servers gets
// in a trial, and 0 for likelock, which sizes its own pool.
func (r *run) poolFor(ctx context.Context, c trial) (int, error) {
	pool, usual := r.options.SpreadPool, usualSpreadPool
	if c.boards == 1 {
		pool, usual = r.options.HotPool, usualHotPool
	}
	switch {
	case r.strategy.Ours():
		return 0, nil
	case pool > 0:
		return pool, nil
	case r.strategy.Name != strategy.RowLock || c.connections == 1:
		return usual, nil
	case r.bestPools[c] > 0:
		return r.bestPools[c], nil
	}
	least := usual / usualHotPool
	if c.pages > 0 {
		least = 2 // A read waits for no disk, so a smaller pool may suit it.
	}
	pool, err := r.findBestPool(ctx, c, least)
	r.bestPools[c] = pool
	return pool, err
}

// findBestPool doubles the pool until two sizes in a row are no faster than the
// best before them. It starts with perMillisecond connections over all servers,
// and as many again for each millisecond of delay, since fewer only wait.
func (r *run) findBestPool(ctx context.Context, c trial, perMillisecond int) (best int, err error) {
	most := maxPool / c.servers
	least := perMillisecond * int(1+r.options.Delay.Milliseconds()) / c.servers
	var bestRate int64 = -1
	for pool := min(max(least, 1), most); pool <= most && (best == 0 || pool <= 4*best); pool *= 2 {
		if err := r.warmUp(ctx, c.servers, pool); err != nil {
			return 0, err
		}
		plan := planFor(r.servers[:c.servers], c.connections)
		plan.Duration = min(max(r.options.Duration/3, shortestProbe), longestProbe)
		script, _, err := r.script(ctx, c.workload)
		if err != nil {
			return 0, err
		}
		stats, err := hammer.Drive(ctx, plan, script)
		if err != nil {
			return 0, err
		}
		r.say("%-10s on %d: %6.0f/s with a pool of %d", c.name, c.servers, float64(stats.InTime)/plan.Duration.Seconds(), pool)
		if stats.InTime > bestRate {
			best, bestRate = pool, stats.InTime
		}
	}
	return best, nil
}
