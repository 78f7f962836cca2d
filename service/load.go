package service

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// loadPage is how many members go to Redis at once: a few milliseconds of its time.
	loadPage = 2000
	// A target with more than largeLoad likes is filled by one of largeLoaders.
	// In a lane it would keep its writers past their wait, and small targets out.
	largeLoad    = 10 * loadPage
	largeLoaders = 2
)

// bufferStore applies changes in Redis, and loads the targets that it lacks.
type bufferStore struct {
	*repository.Cache
	service *Service
}

// WriteAlone loads the target if it needs that. It leaves the change itself to
// the next batch, which first drops the ops that a long load has outlasted.
func (b bufferStore) WriteAlone(ctx context.Context, kind repository.Kind, change *repository.Change, create bool) {
	if b.Write(ctx, kind, []*repository.Change{change}); errors.Is(change.Err, repository.ErrBusy) {
		time.Sleep(lanePause) // Redis has no way to wait for a claim.
	}
	if !errors.Is(change.Err, repository.ErrCold) {
		return
	}
	err := b.service.load(ctx, repository.Target{Kind: kind, ID: change.ID}, create)
	if errors.Is(err, repository.ErrOutcomeUnknown) {
		// That is the load's outcome. The change has certainly not been applied.
		err = errors.Join(repository.ErrUnavailable, errors.New(err.Error()))
	}
	if err != nil {
		change.Err = err
	}
}

// load gives Redis an open copy of a target. A large one stays claimed, and so ErrBusy, for a while.
func (s *Service) load(ctx context.Context, target repository.Target, create bool) error {
	var (
		state *repository.State
		e     = s.newEdit()
		ids   = []string{target.ID}
	)
	e.load = true
	err := e.run(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
		if create {
			if _, err := e.Create(ctx, target.Kind, ids); err != nil {
				return err
			}
		}
		var err error
		state, err = e.takeOne(ctx, target, "", nil)
		return err
	})
	if err != nil {
		e.release(ctx, false)
		return err
	}
	fill := func(ctx context.Context) error {
		err := s.fill(ctx, target, e.claim, state)
		if err != nil {
			e.release(ctx, false)
		}
		return err
	}
	if state.Likes <= largeLoad || !s.regime.LikesBuffered {
		return fill(ctx)
	}
	select {
	case s.largeLoads <- fill:
	default: // The claim runs out, and a writer who still waits then tries again.
	}
	return repository.ErrBusy
}

func (s *Service) loadLarge(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case fill := <-s.largeLoads:
			if err := fill(ctx); err != nil && ctx.Err() == nil {
				s.log.Warn("could not load a target into Redis; its next write will try again", "error", err)
			}
		}
	}
}

// fill copies a claimed target to Redis, page by page and outside any
// transaction. The pages agree with state, because whatever changes the
// target's likes in the meantime ends the claim first.
func (s *Service) fill(ctx context.Context, target repository.Target, claim repository.Claim, state *repository.State) error {
	for after := (repository.Position{}); ; {
		var (
			page []repository.LikeRow
			last *repository.State
			err  error
		)
		if s.regime.LikesBuffered {
			if page, err = s.db.Likes(ctx, target, after, loadPage); err != nil {
				return err
			}
		}
		if len(page) < loadPage {
			last = state
		}
		if err := s.cache.Fill(ctx, target, claim, after.ID == "", page, last); err != nil || last != nil {
			return err
		}
		after = repository.Position{At: page[loadPage-1].At, ID: page[loadPage-1].Member}
	}
}
