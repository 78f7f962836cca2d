package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

const (
	// flushRounds bounds how often one flush goes back to the same targets.
	// That is enough for a full shard.
	flushRounds = 256
	// flushWorkers is how many shards are flushed at once, so that both stores work at the same time.
	flushWorkers = 3
)

// Flush writes to PostgreSQL what was pending when it began. A target that is
// held, or fails, is left for the next flush, and stops no other.
func (b *Buffer) Flush(ctx context.Context) error {
	var (
		shards errgroup.Group
		fatal  atomic.Pointer[error]
	)
	shards.SetLimit(flushWorkers)
	for kind, shard := range redisstore.Shards() {
		shards.Go(func() error {
			// A Cluster node that is down keeps no other node's shards from being flushed.
			if cause := fatal.Load(); (cause != nil && !errors.Is(*cause, redisx.ErrNodeDown)) || ctx.Err() != nil {
				return nil
			}
			err := b.flushShard(ctx, kind, shard)
			if model.StoreFailed(err) {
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

func (b *Buffer) flushShard(ctx context.Context, kind model.Kind, shard int) error {
	var failure error
	for some, err := range b.redis.Dirty(ctx, kind, shard) {
		if err == nil {
			slices.SortFunc(some, model.Target.Compare)
			err = apart(slices.Compact(some), func(some []model.Target) error { return b.flushSome(ctx, some) }) // A scan may repeat a target.
		}
		if model.StoreFailed(err) || ctx.Err() != nil {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	if b.config.IdleExpiry == 0 {
		return failure
	}
	return cmp.Or(failure, b.redis.Expire(ctx, kind, shard, b.config.IdleExpiry))
}

// apart calls try with some targets, and if that fails, with halves of them, so that one which is held or refused
// stops no other. It gives up when a store has failed.
func apart(some []model.Target, try func([]model.Target) error) error {
	var storeFailure, failures error
	tryPart := func(part []model.Target) error {
		if storeFailure != nil {
			return nil
		}
		err := try(part)
		if model.StoreFailed(err) {
			storeFailure, err = err, nil
		}
		return err
	}
	if err := tryPart(some); err != nil {
		background.Bisect(some, err, tryPart, func(target model.Target, err error) {
			failures = errors.Join(failures, fmt.Errorf("%s %q: %w", target.Kind, target.ID, err))
		})
	}
	return cmp.Or(storeFailure, failures)
}

func (b *Buffer) flushSome(ctx context.Context, some []model.Target) (err error) {
	for round := 0; len(some) > 0 && round < flushRounds && err == nil; round++ {
		some, err = b.flushOnce(ctx, some)
	}
	return err
}

// flushOnce flushes one seal of each of some targets, and returns those that have more.
func (b *Buffer) flushOnce(ctx context.Context, some []model.Target) (more []model.Target, err error) {
	var (
		seals []redisstore.Seal
		stale []model.Target
	)
	for _, seal := range b.redis.Seal(ctx, some, redisstore.NewVersion()) {
		switch {
		case errors.Is(seal.Err, model.ErrBusy): // The edit that has claimed the copy saves its log.
		case errors.Is(seal.Err, model.ErrNotLoaded):
			stale = append(stale, seal.Target)
		case seal.Err != nil:
			return nil, seal.Err
		case seal.Next != 0:
			seals = append(seals, seal)
		case seal.More:
			more = append(more, seal.Target)
		}
	}

	if len(seals) > 0 {
		saved, unsaved, err := b.save(ctx, seals)
		if err != nil {
			return nil, err
		}
		if err := b.redis.Acknowledge(ctx, saved); err != nil {
			return nil, err
		}
		for _, seal := range saved {
			if seal.More {
				more = append(more, seal.Target)
			}
		}
		mismatched, err := b.outOfStep(ctx, unsaved, false)
		if err != nil {
			return nil, err
		}
		stale = append(stale, mismatched...)
	}

	if len(stale) > 0 {
		err = b.editor.Try(ctx, b.db.Transact, func(ctx context.Context, e *targets.Edit) error {
			_, err := evict(ctx, e, stale, postgres.Skip)
			return err
		})
	}
	return more, err
}

// save commits the seals whose rows are free and at their base version. saved
// has those, and the ones that an earlier flush committed. unsaved has the targets of the rest.
func (b *Buffer) save(ctx context.Context, seals []redisstore.Seal) (saved []redisstore.Seal, unsaved []model.Target, err error) {
	sealed := make([]model.Target, len(seals))
	for i, seal := range seals {
		sealed[i] = seal.Target
	}
	err = b.db.Transact(ctx, func(ctx context.Context, tx *postgres.Tx) error {
		saved, unsaved = nil, nil
		rows, err := tx.Lock(ctx, sealed, postgres.Skip)
		if err != nil {
			return err
		}
		versions := make(map[model.Target]int64, len(rows))
		for _, row := range rows {
			versions[row.Target] = row.Version
		}

		// Group by the new version: a seal that an earlier flush left behind has its own.
		logsByNext := map[int64]map[model.Target]redisstore.Log{}
		for _, seal := range seals {
			switch versions[seal.Target] {
			case seal.Base:
				if logsByNext[seal.Next] == nil {
					logsByNext[seal.Next] = map[model.Target]redisstore.Log{}
				}
				logsByNext[seal.Next][seal.Target] = seal.Log
				saved = append(saved, seal)
			case seal.Next:
				saved = append(saved, seal)
			default:
				unsaved = append(unsaved, seal.Target)
			}
		}
		for next, logs := range logsByNext {
			if err := replay(ctx, tx, logs, next); err != nil {
				return err
			}
		}
		return nil
	})
	return saved, unsaved, err
}

// outOfStep picks from some targets those whose open copies do not continue their rows, and
// with closedToo the closed ones. The rest were only held, or overtaken by another
// flush or an edit. Evicting those would be safe too, but a hot post would have to be loaded again.
func (b *Buffer) outOfStep(ctx context.Context, some []model.Target, closedToo bool) ([]model.Target, error) {
	if len(some) == 0 {
		return nil, nil
	}
	lookups := model.Lookups(some, "", model.AllParts)
	before, err := b.redis.Read(ctx, lookups)
	if err != nil {
		return nil, err
	}
	rows, _, err := b.db.Read(ctx, lookups)
	if err != nil {
		return nil, err
	}
	after, err := b.redis.Read(ctx, lookups)
	if err != nil {
		return nil, err
	}

	var outOfStep []model.Target
	for i, target := range some {
		if (after[i].Open || (closedToo && after[i].Base != 0)) && after[i].Lineage == before[i].Lineage &&
			(rows[i] == nil || !after[i].Continues(rows[i].Version, b.config.Mode.ValidFrom)) {
			outOfStep = append(outOfStep, target)
		}
	}
	return outOfStep, nil
}

// replay applies logs to targets whose rows are locked, and gives them version. Counts move by the likes that really changed.
func replay(ctx context.Context, tx *postgres.Tx, logs map[model.Target]redisstore.Log, version int64) error {
	removals := &model.Batch{Cause: model.ByMember, Version: version}
	additions := &model.Batch{Cause: model.ByMember, Version: version}
	for target, log := range logs {
		removed, added, err := log.Changes(target)
		if err != nil {
			return err
		}
		if len(removed.Members) > 0 {
			removals.Changes = append(removals.Changes, removed)
		}
		additions.Changes = append(additions.Changes, added)
	}
	if err := tx.Write(ctx, removals); err != nil {
		return err
	}
	return tx.Write(ctx, additions)
}
