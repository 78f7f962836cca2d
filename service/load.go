package service

import (
	"context"
	"errors"
	"slices"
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
	// maxLargeLoads is how many may wait for them.
	maxLargeLoads = 1024
	// Targets with fewer than smallLoad likes are loaded together.
	smallLoad = largeLoad / laneWidth
)

// bufferStore applies changes in Redis, and loads the targets that it lacks.
type bufferStore struct {
	*repository.Cache
	service *Service
}

// WriteAside loads the targets that need it. It leaves their changes to the
// next batch, which first drops the ops that a long load has outlasted.
func (b bufferStore) WriteAside(ctx context.Context, kind repository.Kind, changes []*repository.Change) {
	if b.Write(ctx, kind, changes); len(changes) == 1 && errors.Is(changes[0].Err, repository.ErrBusy) {
		time.Sleep(lanePause) // Redis has no way to wait for a claim.
	}
	cold := slices.DeleteFunc(slices.Clone(changes), func(c *repository.Change) bool { return !errors.Is(c.Err, repository.ErrCold) })
	var err error
	switch ids, creatable := repository.IDs(cold); {
	case len(cold) == 0:
	case len(changes) == 1:
		err = b.service.load(ctx, repository.Target{Kind: kind, ID: ids[0]}, creatable)
	default:
		if err = b.service.loadSmall(ctx, kind, ids, creatable); !hopeless(err) {
			return // Those that are still cold try again alone, and get their own errors.
		}
	}
	if errors.Is(err, repository.ErrOutcomeUnknown) {
		err = notApplied(err) // That is the load's outcome, not the changes'.
	}
	if err != nil {
		repository.Fail(cold, err)
	}
}

// loadSmall loads those of ids that exist, are free, and have few likes.
func (s *Service) loadSmall(ctx context.Context, kind repository.Kind, ids, creatable []string) error {
	var states []*repository.State
	e := s.newEdit()
	e.load = true
	defer e.release(ctx, false)
	err := e.run(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
		if _, err := e.Create(ctx, kind, creatable); err != nil {
			return err
		}
		rows, err := e.Lock(ctx, kind, ids, repository.Skip)
		if err != nil {
			return err
		}
		var small []string
		for _, row := range rows {
			if row.Likes < smallLoad || !s.regime.LikesBuffered {
				small = append(small, row.ID)
			}
		}
		held, err := e.take(ctx, kind, small, repository.Skip)
		if err == nil {
			states, err = e.Read(ctx, kind, lookupsOf(held, ""))
		}
		return err
	})
	var likes map[string][]repository.LikeRow
	if err == nil && s.regime.LikesBuffered {
		likes, err = s.db.SomeLikes(ctx, kind, e.claimed[kind], smallLoad)
	}
	if err != nil {
		return err
	}
	var pages []repository.Filling
	for _, state := range states {
		if members := likes[state.ID]; len(members) < smallLoad { // Its log may have added more.
			pages = append(pages, repository.Filling{ID: state.ID, Members: members, First: true, Last: state})
		}
	}
	return s.cache.Fill(ctx, kind, e.claim, pages...)
}

// load gives Redis an open copy of a target. A large one stays claimed, and so ErrBusy, for a while.
func (s *Service) load(ctx context.Context, target repository.Target, creatable []string) error {
	var (
		state *repository.State
		e     = s.newEdit()
	)
	e.load = true
	err := e.run(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
		if _, err := e.Create(ctx, target.Kind, creatable); err != nil {
			return err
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
		page := repository.Filling{ID: target.ID, First: after.ID == ""}
		if s.regime.LikesBuffered {
			var err error
			if page.Members, err = s.db.Likes(ctx, target, after, loadPage); err != nil {
				return err
			}
		}
		if len(page.Members) < loadPage {
			page.Last = state
		}
		if err := s.cache.Fill(ctx, target.Kind, claim, page); err != nil || page.Last != nil {
			return err
		}
		last := page.Members[loadPage-1]
		after = repository.Position{At: last.At, ID: last.Member}
	}
}
