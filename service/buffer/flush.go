package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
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
	for kind, shard := range bufferrepo.Shards() {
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
	for ids, err := range b.redis.Dirty(ctx, kind, shard) {
		if err == nil {
			err = b.flushSome(ctx, kind, ids)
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

// flushSome flushes ids together, and if that fails, in halves, until the bad one is alone.
func (b *Buffer) flushSome(ctx context.Context, kind model.Kind, ids []string) error {
	slices.Sort(ids)
	ids = slices.Compact(ids) // A scan may repeat an id.
	for round := 0; len(ids) > 0 && round < flushRounds; round++ {
		more, err := b.flushOnce(ctx, kind, ids)
		switch {
		case err == nil:
			ids = more
		case model.StoreFailed(err):
			return err
		case len(ids) == 1:
			return fmt.Errorf("%s %q: %w", kind, ids[0], err)
		default:
			half := len(ids) / 2
			return errors.Join(b.flushSome(ctx, kind, ids[:half]), b.flushSome(ctx, kind, ids[half:]))
		}
	}
	return nil
}

// flushOnce flushes one seal of each of ids, and returns those that have more.
func (b *Buffer) flushOnce(ctx context.Context, kind model.Kind, ids []string) (more []string, err error) {
	var (
		seals []bufferrepo.Seal
		stale []string
	)
	for _, seal := range b.redis.Seal(ctx, kind, ids, bufferrepo.NewVersion()) {
		switch {
		case errors.Is(seal.Err, model.ErrBusy): // The edit that has claimed the copy saves its log.
		case errors.Is(seal.Err, model.ErrNotLoaded):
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
		saved, unsaved, err := b.save(ctx, kind, seals)
		if err != nil {
			return nil, err
		}
		if err := b.redis.Acknowledge(ctx, kind, saved); err != nil {
			return nil, err
		}
		for _, seal := range saved {
			if seal.More {
				more = append(more, seal.ID)
			}
		}
		mismatched, err := b.outOfStep(ctx, kind, unsaved, false)
		if err != nil {
			return nil, err
		}
		stale = append(stale, mismatched...)
	}

	if len(stale) > 0 {
		err = b.Editor.Try(ctx, b.db.Transact, func(ctx context.Context, e *edit.Edit) error {
			_, err := evict(kind)(ctx, e, stale, likesrepo.Skip)
			return err
		})
	}
	return more, err
}

// save commits the seals whose rows are free and at their base version. saved
// has those, and the ones that an earlier flush committed. unsaved has the ids of the rest.
func (b *Buffer) save(ctx context.Context, kind model.Kind, seals []bufferrepo.Seal) (saved []bufferrepo.Seal, unsaved []string, err error) {
	ids := make([]string, len(seals))
	for i, seal := range seals {
		ids[i] = seal.ID
	}
	err = b.db.Transact(ctx, func(ctx context.Context, tx *likesrepo.Tx) error {
		saved, unsaved = nil, nil
		rows, err := tx.Lock(ctx, kind, ids, likesrepo.Skip)
		if err != nil {
			return err
		}
		versions := make(map[string]int64, len(rows))
		for _, row := range rows {
			versions[row.ID] = row.Version
		}
		// Group by the new version: a seal that an earlier flush left behind has its own.
		logsByNext := map[int64]map[string]bufferrepo.Log{}
		for _, seal := range seals {
			switch versions[seal.ID] {
			case seal.Base:
				if logsByNext[seal.Next] == nil {
					logsByNext[seal.Next] = map[string]bufferrepo.Log{}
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
			if err := replay(ctx, tx, kind, logs, next); err != nil {
				return err
			}
		}
		return nil
	})
	return saved, unsaved, err
}

// outOfStep picks from ids the open copies that do not continue their rows, and
// with closedToo the closed ones. The rest were only held, or overtaken by another
// flush or an edit. Evicting those would be safe too, but a hot post would have to be loaded again.
func (b *Buffer) outOfStep(ctx context.Context, kind model.Kind, ids []string, closedToo bool) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	lookups := model.Lookups(ids, "")
	before, err := b.redis.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	rows, err := b.db.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	after, err := b.redis.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	var outOfStep []string
	for i, id := range ids {
		if (after[i].Open || (closedToo && after[i].Base != 0)) && after[i].Lineage == before[i].Lineage &&
			(rows[i] == nil || !after[i].Continues(rows[i].Version, b.config.Mode.ValidFrom)) {
			outOfStep = append(outOfStep, id)
		}
	}
	return outOfStep, nil
}

// replay applies logs, by id, to targets whose rows are locked, and gives them
// version. Counts move by the likes that really changed.
func replay(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, logs map[string]bufferrepo.Log, version int64) error {
	var removals, additions []*model.Change
	for id, log := range logs {
		removed, added, err := log.Changes(id)
		if err != nil {
			return err
		}
		if len(removed.Members) > 0 {
			removals = append(removals, removed)
		}
		additions = append(additions, added)
	}
	if len(removals) > 0 {
		if err := tx.Write(ctx, kind, removals, version); err != nil {
			return err
		}
	}
	return tx.Write(ctx, kind, additions, version)
}
