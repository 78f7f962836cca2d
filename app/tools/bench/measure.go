package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
	"github.com/likelock/likelock/app/tools/hammer"
)

const megabyte = 1e6

// Sample is one measurement of one trial.
type Sample struct {
	Sent   int64 `json:"sent"`
	Failed int64 `json:"failed"`
	// Liked counts acknowledged likes, and Stored how far the counts rose.
	Liked  int64 `json:"liked"`
	Stored int64 `json:"stored"`
	// Exact means that each board's count, and the rows, rose by the acknowledged likes, or that every page was right.
	Exact     bool    `json:"exact"`
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
	// Pool is the PostgreSQL connections that each server of a rival had.
	Pool int `json:"pool,omitempty"`
	// LeastShare is the part of the successes that the least busy server had.
	LeastShare   float64 `json:"least_share"`
	GeneratorCPU float64 `json:"generator_cpu_us_per_request"`
	// These are for each operation that succeeded, and counted until the background work is done.
	PostgresCPU float64 `json:"postgres_cpu_us,omitempty"`
	RedisCPU    float64 `json:"redis_cpu_us,omitempty"`
	ServerCPU   float64 `json:"server_cpu_us,omitempty"`
	// PerCPUSecond is the operations for each second of those three together.
	PerCPUSecond float64 `json:"per_cpu_second,omitempty"`
	// Statements and Commands go to PostgreSQL and to Redis each second, in the idle workload only.
	Statements float64 `json:"statements_per_second,omitempty"`
	Commands   float64 `json:"commands_per_second,omitempty"`
	// PeakRSS is the most that a server has held since it started.
	PeakRSS float64 `json:"peak_rss_mb,omitempty"`
	// HeapGrowth is taken between two garbage collections, in the churn workload only.
	HeapGrowth float64 `json:"heap_growth_mb,omitempty"`
}

func microsEach(cpu time.Duration, requests int64) float64 {
	return float64(cpu.Microseconds()) / float64(max(requests, 1))
}

// measure runs one trial, and checks what it stored.
func (r *run) measure(ctx context.Context, c trial) (Sample, error) {
	if err := r.stores.settle(ctx); err != nil {
		return Sample{}, err
	}
	duration := c.duration(r.options.Duration)
	switch c.name {
	case wrk:
		return runWrk(ctx, r.stores.dir, r.servers[0].BaseURL(), duration)
	case besideBatch:
		return r.runInserts(ctx, c)
	case idle:
		return r.measureIdle(ctx, duration)
	}
	script, before, err := r.script(ctx, c.workload)
	if err != nil {
		return Sample{}, err
	}
	cpuBefore, err := r.cpu(ctx)
	if err != nil {
		return Sample{}, err
	}
	plan := planFor(r.servers[:c.servers], c.connections)
	plan.Requests, plan.Duration, plan.Batch = c.requests, duration, c.batch
	sample, stats, err := r.drive(ctx, c, plan, script)
	if err != nil {
		return Sample{}, err
	}
	flushing, err := r.flush(ctx)
	if err != nil {
		return Sample{}, err
	}
	if flushing > 0 || c.requests > 0 {
		sample.PerSecond = float64(stats.OK) / (stats.Elapsed + flushing).Seconds()
	} else {
		// Count only replies within the duration. Waiting for the last retries would
		// lower the rate of the locks that sleep between attempts.
		sample.PerSecond = float64(stats.InTime) / duration.Seconds()
	}
	if err := r.stores.settle(ctx); err != nil {
		return Sample{}, err
	}
	cpuAfter, cpuErr := r.cpu(ctx)
	after, err := r.snapshot(ctx, c.workload)
	if err := errors.Join(cpuErr, err); err != nil {
		return Sample{}, err
	}
	sample.charge(cpuBefore, cpuAfter, stats.OK)
	script.audit(&sample, before, after)
	return sample, nil
}

// charge shares out the CPU time between two readings among that many operations.
func (s *Sample) charge(before, after cpuTimes, operations int64) {
	s.PostgresCPU = microsEach(after.postgres-before.postgres, operations)
	s.RedisCPU = microsEach(after.redis-before.redis, operations)
	s.ServerCPU = microsEach(after.servers-before.servers, operations)
	if micros := s.PostgresCPU + s.RedisCPU + s.ServerCPU; micros > 0 && operations > 0 {
		s.PerCPUSecond = 1e6 / micros
	}
}

// drive sends the load, and notes the servers' memory and the generator's CPU time.
func (r *run) drive(ctx context.Context, c trial, plan hammer.Plan, t script) (Sample, *hammer.Stats, error) {
	servers := r.servers[:c.servers]
	stop := strategy.Order{Collect: c.name == churn}
	start := stop
	if r.options.CPUProfile != "" {
		start.Profile = filepath.Join(r.options.CPUProfile, fmt.Sprintf("%s-%s-%d.pprof", r.strategy.Name, c.name, c.servers))
	}
	serversBefore, serversErr := order(servers, start)
	ownBefore, ownErr := strategy.OwnUsage()
	if err := errors.Join(serversErr, ownErr); err != nil {
		return Sample{}, nil, err
	}
	stats, err := hammer.Drive(ctx, plan, t)
	ownAfter, ownErr := strategy.OwnUsage()
	serversAfter, serversErr := order(servers, stop)
	if err := errors.Join(err, serversErr, ownErr); err != nil {
		return Sample{}, nil, err
	}
	sample := Sample{
		Sent: stats.Sent, Failed: stats.Failed(),
		P50: hammer.Millis(stats.Percentile(50)), P99: hammer.Millis(stats.Percentile(99)),
		LeastShare:   float64(slices.Min(stats.ByServer)) / float64(max(stats.OK, 1)),
		GeneratorCPU: microsEach(ownAfter.CPU-ownBefore.CPU, stats.Sent),
		PeakRSS:      float64(serversAfter.PeakRSS) / megabyte,
	}
	if stop.Collect {
		sample.HeapGrowth = float64(serversAfter.Heap-serversBefore.Heap) / megabyte
	}
	return sample, stats, nil
}

func (t *traffic) audit(s *Sample, before, after snapshot) {
	s.Exact = true
	for board := range t.acknowledged {
		liked, stored := t.acknowledged[board].Load(), after.counts[board]-before.counts[board]
		s.Liked += liked
		s.Stored += stored
		s.Exact = s.Exact && stored == liked
	}
	s.Exact = s.Exact && (t.views || after.rows-before.rows == s.Liked)
}
