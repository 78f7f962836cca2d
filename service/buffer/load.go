package buffer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

const (
	// loadPage is how many members go to Redis at once: a few milliseconds of its time.
	loadPage = 2000
	// A target with more than largeLoad likes is filled in the background, by
	// one of largeLoaders. In WriteSlow it would keep its writers past their
	// deadline, and take a slot that small targets need.
	largeLoad    = 10 * loadPage
	largeLoaders = 2
	// maxLargeLoads is how many may wait for them.
	maxLargeLoads = 1024
	// Targets with fewer than smallLoad likes are loaded together.
	smallLoad = largeLoad / model.MaxSlowBatch
	// noRoomPause is how long a target that did not fit in Redis is refused without another try.
	noRoomPause = 5 * time.Second
)

type refusal struct {
	err   error
	until time.Time
}

// Write applies changes to the targets that have an open copy.
func (b *Buffer) Write(ctx context.Context, batch *model.Batch) error {
	b.redis.Write(ctx, batch.Changes)
	return nil
}

// WriteSlow loads the targets that need it. It leaves their changes to the
// next batch, which first drops the writes whose deadline passed during the load.
func (b *Buffer) WriteSlow(ctx context.Context, batch *model.Batch) error {
	changes := batch.Changes
	b.redis.Write(ctx, changes)
	if len(changes) == 1 && errors.Is(changes[0].Err, model.ErrBusy) {
		time.Sleep(model.HeldPause) // Redis has no way to wait for a claim.
	}
	unloaded := slices.DeleteFunc(slices.Clone(changes), func(c *model.Change) bool { return !errors.Is(c.Err, model.ErrNotLoaded) })
	var err error
	switch all, creatable := model.TargetsOf(unloaded); {
	case len(unloaded) == 0:
	case len(changes) == 1:
		err = b.load(ctx, all[0], creatable)
	default:
		err = b.loadSmall(ctx, all, creatable)
		if !model.StoreFailed(err) {
			return nil // Those that are still not loaded try again alone, and get their own errors.
		}
	}
	if errors.Is(err, model.ErrOutcomeUnknown) {
		err = model.Unavailable(err) // That is the load's outcome, not the changes'.
	}
	for _, change := range unloaded {
		change.Err = cmp.Or(err, change.Err)
	}
	return nil
}

// loadSmall loads those of some targets that exist, are free, and have few likes.
func (b *Buffer) loadSmall(ctx context.Context, some, creatable []model.Target) error {
	var small []*model.Snapshot
	withMembers, claims := b.config.Mode.LikesBuffered, b.newClaims(true)
	defer claims.Release(ctx, false)
	err := targets.RunEdit(ctx, b.db.Transact, claims, func(ctx context.Context, e *targets.Edit) error {
		if _, err := e.CreateUnlessDeleted(ctx, creatable); err != nil {
			return err
		}
		rows, err := e.Lock(ctx, some, postgres.Skip)
		if err != nil {
			return err
		}
		small = slices.DeleteFunc(rows, func(row *model.Snapshot) bool { return withMembers && row.Counts[model.Like] >= smallLoad })
		return e.Claim(ctx, small)
	})
	var likes []model.Given
	if err == nil && withMembers {
		likes, err = b.db.ReactionsToLoad(ctx, model.TargetsIn(small), model.Like, model.Position{}, smallLoad)
	}
	if err != nil {
		return err
	}

	members := map[model.Target][]model.Given{}
	for _, like := range likes {
		members[like.Target] = append(members[like.Target], like)
	}
	var pages []redisstore.MemberPage
	for _, row := range small {
		if len(members[row.Target]) < smallLoad { // Its log may have added more.
			pages = append(pages, redisstore.MemberPage{Target: row.Target, Members: members[row.Target], First: true, Last: row})
		}
	}
	return b.redis.Fill(ctx, claims.claim, pages...)
}

// load gives Redis an open copy of a target. A large one stays claimed, and so ErrBusy, for a while.
func (b *Buffer) load(ctx context.Context, target model.Target, creatable []model.Target) error {
	b.mu.Lock()
	refused := b.noRoom[target]
	b.mu.Unlock()
	if time.Now().Before(refused.until) {
		return refused.err
	}
	var (
		row    *model.Snapshot
		claims = b.newClaims(true)
	)
	err := targets.RunEdit(ctx, b.db.Transact, claims, func(ctx context.Context, e *targets.Edit) error {
		deleted, err := e.CreateUnlessDeleted(ctx, creatable)
		if err != nil {
			return err
		}
		rows, err := e.Take(ctx, []model.Target{target}, postgres.Wait)
		switch {
		case err != nil:
			return err
		case len(rows) == 0 && len(deleted) > 0:
			return model.NotFoundError{Target: target}
		case len(rows) == 0:
			return model.ErrMissing
		}
		row = rows[0]
		return nil
	})
	if err != nil {
		claims.Release(ctx, false)
		return err
	}
	fill := func(ctx context.Context) error {
		err := b.fill(ctx, claims.claim, row)
		if lacksRoom(err) {
			b.refuse(target, err)
		}
		if err != nil {
			claims.Release(ctx, true) // The log is saved, so drop the members that were loaded so far.
		}
		return err
	}
	if row.Counts[model.Like] <= largeLoad || !b.config.Mode.LikesBuffered {
		return fill(ctx)
	}
	select {
	case b.largeLoads <- fill:
	default: // The claim runs out, and a writer who still waits then tries again.
	}
	return model.ErrBusy
}

// lacksRoom tells a Redis that is too full for a load from a server that is too busy to reach it, which soon passes.
func lacksRoom(err error) bool {
	return errors.As(err, new(model.OverloadedError)) && !errors.Is(err, model.ErrUnavailable)
}

// refuse gives err to the writes to target for a while. Those that wait for a
// load in the background would not hear of it otherwise.
func (b *Buffer) refuse(target model.Target, err error) {
	b.log.Warn("a target does not fit in Redis, so writes to it are refused; raise maxmemory", "target", target.String(), "error", err)
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(b.noRoom, func(_ model.Target, r refusal) bool { return now.After(r.until) })
	b.noRoom[target] = refusal{err: err, until: now.Add(noRoomPause)}
}

func (b *Buffer) loadLarge(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case fill := <-b.largeLoads:
			if err := fill(ctx); err != nil && ctx.Err() == nil && !lacksRoom(err) {
				b.log.Warn("could not load a target into Redis; its next write will try again", "error", err)
			}
		}
	}
}

// fill copies a claimed target to Redis, page by page and outside any
// transaction. The pages agree with row, because whatever changes the
// target's likes in the meantime ends the claim first.
//
// Before each page it checks that the rest will fit, since a full Redis refuses
// the writes to every target.
func (b *Buffer) fill(ctx context.Context, claim redisstore.Claim, row *model.Snapshot) error {
	target := row.Target
	for after, left := (model.Position{}), row.Counts[model.Like]; ; left -= loadPage {
		page := redisstore.MemberPage{Target: target, First: after.ID == ""}
		if b.config.Mode.LikesBuffered {
			var err error
			if page.Members, err = b.db.ReactionsToLoad(ctx, []model.Target{target}, model.Like, after, loadPage); err != nil {
				return err
			}
		}
		if len(page.Members) >= smallLoad {
			if err := b.redis.CheckRoom(ctx, target, max(left, int64(len(page.Members))), page.Members); err != nil {
				return err
			}
		}
		if len(page.Members) < loadPage {
			page.Last = row
		}
		if err := b.redis.Fill(ctx, claim, page); err != nil || page.Last != nil {
			return err
		}
		last := page.Members[loadPage-1]
		after = model.Position{At: last.At, ID: last.Member}
	}
}
