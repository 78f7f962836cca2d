package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
)

const (
	// flushRetry is the longest pause after a flush that failed.
	flushRetry = time.Second
	// flushRest is the shortest pause between flushes that a backlog calls for.
	flushRest = 50 * time.Millisecond
	// flushRounds bounds how often one flush goes back to the same targets.
	// That is enough for a full shard.
	flushRounds = 256
	// flushWorkers is how many shards are flushed at once, so that both stores work at the same time.
	flushWorkers = 3
)

// FlushAge is the time since this server last flushed everything without an error.
func (s *Service) FlushAge() time.Duration { return time.Since(*s.flushedAt.Load()) }

// flushForever flushes every interval, and sooner when a backlog builds up.
func (s *Service) flushForever(ctx context.Context) {
	var backlog chan struct{}
	if s.cache != nil {
		backlog = s.cache.Backlog
	}
	failing := false
	for pause := s.config.FlushInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-backlog:
			time.Sleep(flushRest)
		}

		start := time.Now()
		err := s.flushInTurn(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			s.log.Error("flush failed; the changes stay in Redis, and it will be tried again", "error", err)
		case err == nil && failing:
			s.log.Info("flush works again")
		}
		pause = max(s.config.FlushInterval-time.Since(start), 0)
		if failing = err != nil; failing {
			pause = min(s.config.FlushInterval, flushRetry)
		}
	}
}

// flushInTurn flushes under a lock that only saves servers from repeating each
// other's work. So it goes ahead without, as it must when Redis is full.
func (s *Service) flushInTurn(ctx context.Context) error {
	if s.cache != nil {
		if held, err := s.locker.Acquire(ctx, s.redis.Keys.FlushLock(), lock.WithFailFast()); err == nil {
			defer func() { _ = held.Release() }() // Losing it did no harm.
		}
	}
	return s.Flush(ctx)
}

// Flush writes to PostgreSQL what was pending in Redis when it began. A target
// that is held, or fails, is left for the next flush, and stops no other.
func (s *Service) Flush(ctx context.Context) error {
	start := time.Now()
	if err := errors.Join(s.flushTargets(ctx), s.flushSearches(ctx)); err != nil {
		return fmt.Errorf("flush: %w", err)
	}
	s.flushedAt.Store(&start)
	return nil
}

func (s *Service) flushTargets(ctx context.Context) error {
	var (
		shards errgroup.Group
		fatal  atomic.Pointer[error]
	)
	shards.SetLimit(flushWorkers)
	for kind, shard := range s.shards() {
		shards.Go(func() error {
			if fatal.Load() != nil || ctx.Err() != nil {
				return nil
			}
			err := s.flushShard(ctx, kind, shard)
			if hopeless(err) {
				fatal.Store(&err)
			}
			return err
		})
	}
	err := shards.Wait()
	if cause := fatal.Load(); cause != nil {
		err = *cause // A target's error may have come first.
	}
	return errors.Join(err, ctx.Err())
}

func (s *Service) flushShard(ctx context.Context, kind repository.Kind, shard int) error {
	var failure error
	for ids, err := range s.cache.Dirty(ctx, kind, shard) {
		if err == nil {
			err = s.flushSome(ctx, kind, ids)
		}
		if hopeless(err) || ctx.Err() != nil {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return cmp.Or(failure, s.cache.Expire(ctx, kind, shard, s.config.IdleExpiry))
}

// shards yields every shard of the cache, if there is one.
func (s *Service) shards() func(func(repository.Kind, int) bool) {
	return func(yield func(repository.Kind, int) bool) {
		for _, kind := range repository.Kinds() {
			for shard := range repository.Shards {
				if s.cache == nil || !yield(kind, shard) {
					return
				}
			}
		}
	}
}

// flushSome flushes ids together, and if that fails, in halves, until the bad one is alone.
func (s *Service) flushSome(ctx context.Context, kind repository.Kind, ids []string) error {
	slices.Sort(ids)
	ids = slices.Compact(ids) // A scan may repeat an id.
	for round := 0; len(ids) > 0 && round < flushRounds; round++ {
		more, err := s.flushOnce(ctx, kind, ids)
		switch {
		case err == nil:
			ids = more
		case hopeless(err):
			return err
		case len(ids) == 1:
			return fmt.Errorf("%s %q: %w", kind, ids[0], err)
		default:
			half := len(ids) / 2
			return errors.Join(s.flushSome(ctx, kind, ids[:half]), s.flushSome(ctx, kind, ids[half:]))
		}
	}
	return nil
}

// flushOnce flushes one seal of each of ids, and returns those that have more.
func (s *Service) flushOnce(ctx context.Context, kind repository.Kind, ids []string) (more []string, err error) {
	var (
		seals []repository.Seal
		stale []string
	)
	for _, seal := range s.cache.Seal(ctx, kind, ids, newVersion()) {
		switch {
		case errors.Is(seal.Err, repository.ErrBusy): // Its claimant saves the log.
		case errors.Is(seal.Err, repository.ErrCold):
			stale = append(stale, seal.ID)
		case seal.Err != nil:
			return nil, seal.Err
		case seal.Next != 0:
			seals = append(seals, seal)
		case seal.More:
			more = append(more, seal.ID)
		}
	}

	if len(seals) > 0 {
		saved, unsaved, err := s.save(ctx, kind, seals)
		if err != nil {
			return nil, err
		}
		if err := s.cache.Acknowledge(ctx, kind, saved); err != nil {
			return nil, err
		}
		for _, seal := range saved {
			if seal.More {
				more = append(more, seal.ID)
			}
		}
		suspects, err := s.strayed(ctx, kind, unsaved)
		if err != nil {
			return nil, err
		}
		stale = append(stale, suspects...)
	}

	if len(stale) > 0 {
		err = s.editOnce(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
			_, err := evict(kind)(ctx, e, stale, repository.Skip)
			return err
		})
	}
	return more, err
}

// save commits the seals whose rows are free and at their base version. saved
// also has those that an earlier flush committed.
func (s *Service) save(ctx context.Context, kind repository.Kind, seals []repository.Seal) (saved []repository.Seal, unsaved []string, err error) {
	ids := make([]string, len(seals))
	for i, seal := range seals {
		ids[i] = seal.ID
	}
	err = s.db.Transact(ctx, func(ctx context.Context, tx *repository.Tx) error {
		saved, unsaved = nil, nil
		rows, err := tx.Lock(ctx, kind, ids, repository.Skip)
		if err != nil {
			return err
		}
		versions := make(map[string]int64, len(rows))
		for _, row := range rows {
			versions[row.ID] = row.Version
		}
		// Seals that an earlier flush left behind lead to other versions.
		logsByNext := map[int64]map[string]repository.Log{}
		for _, seal := range seals {
			switch versions[seal.ID] {
			case seal.Base:
				if logsByNext[seal.Next] == nil {
					logsByNext[seal.Next] = map[string]repository.Log{}
				}
				logsByNext[seal.Next][seal.ID] = seal.Log
				saved = append(saved, seal)
			case seal.Next:
				saved = append(saved, seal)
			default:
				unsaved = append(unsaved, seal.ID)
			}
		}
		for next, logs := range logsByNext {
			if err := tx.Replay(ctx, kind, logs, next); err != nil {
				return err
			}
		}
		return nil
	})
	return saved, unsaved, err
}

// strayed picks from ids the open copies that do not continue their rows. The
// rest were only held, or overtaken by another flush or an edit. Evicting those
// would be safe too, but a hot post would have to be loaded again.
func (s *Service) strayed(ctx context.Context, kind repository.Kind, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	lookups := lookupsOf(ids, "")
	before, err := s.cache.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	rows, err := s.db.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	after, err := s.cache.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	var strayed []string
	for i, id := range ids {
		if after[i].Open && after[i].Lineage == before[i].Lineage &&
			(rows[i] == nil || !after[i].Continues(rows[i].Version, s.regime.ValidFrom)) {
			strayed = append(strayed, id)
		}
	}
	return strayed, nil
}
