package buffer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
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
	smallLoad = largeLoad / commit.MaxPrepared
	// noRoomPause is how long a target that did not fit in Redis is refused without another try.
	noRoomPause = 5 * time.Second
)

// Store applies batches of writes to the copies, and loads the targets that have none.
type Store struct {
	buffer     *Buffer
	largeLoads chan func(context.Context) error
	loaders    *background.Group

	mu sync.Mutex
	// noRoom has the targets that did not fit in Redis lately.
	noRoom map[model.Target]refusal
}

type refusal struct {
	err   error
	until time.Time
}

// StartStore returns a commit.Store, whose goroutines load large targets until Stop.
func (b *Buffer) StartStore() *Store {
	s := &Store{buffer: b, largeLoads: make(chan func(context.Context) error, maxLargeLoads), loaders: background.NewGroup()}
	s.noRoom = map[model.Target]refusal{}
	for range largeLoaders {
		s.loaders.Go(s.loadLarge)
	}
	return s
}

// Stop cuts short the loads under way, and waits for them.
func (s *Store) Stop() { s.loaders.Stop() }

// Write applies changes to the targets that have an open copy.
func (s *Store) Write(ctx context.Context, kind model.Kind, changes []*model.Change) {
	s.buffer.redis.Write(ctx, kind, changes)
}

// WriteSlow loads the targets that need it. It leaves their changes to the
// next batch, which first drops the writes whose deadline passed during the load.
func (s *Store) WriteSlow(ctx context.Context, kind model.Kind, changes []*model.Change) {
	if s.Write(ctx, kind, changes); len(changes) == 1 && errors.Is(changes[0].Err, model.ErrBusy) {
		time.Sleep(commit.HeldPause) // Redis has no way to wait for a claim.
	}
	unloaded := slices.DeleteFunc(slices.Clone(changes), func(c *model.Change) bool { return !errors.Is(c.Err, model.ErrNotLoaded) })
	var err error
	switch ids, creatable := model.IDs(unloaded); {
	case len(unloaded) == 0:
	case len(changes) == 1:
		err = s.load(ctx, model.Target{Kind: kind, ID: ids[0]}, creatable)
	default:
		if err = s.loadSmall(ctx, kind, ids, creatable); !model.StoreFailed(err) {
			return // Those that are still not loaded try again alone, and get their own errors.
		}
	}
	if errors.Is(err, model.ErrOutcomeUnknown) {
		err = model.Unavailable(err) // That is the load's outcome, not the changes'.
	}
	if err != nil {
		model.Fail(unloaded, err)
	}
}

// loadSmall loads those of ids that exist, are free, and have few likes.
func (s *Store) loadSmall(ctx context.Context, kind model.Kind, ids, creatable []string) error {
	var states []*model.State
	claims := s.buffer.newClaims(true)
	defer claims.Release(ctx, false)
	err := edit.Run(ctx, s.buffer.db.Transact, claims, func(ctx context.Context, e *edit.Edit) error {
		if _, err := e.Create(ctx, kind, creatable); err != nil {
			return err
		}
		rows, err := e.Lock(ctx, kind, ids, likesrepo.Skip)
		if err != nil {
			return err
		}
		var small []string
		for _, row := range rows {
			if row.Likes < smallLoad || !s.buffer.config.Mode.LikesBuffered {
				small = append(small, row.ID)
			}
		}
		held, err := e.Take(ctx, kind, small, likesrepo.Skip)
		if err == nil {
			states, err = e.Read(ctx, kind, model.Lookups(held, ""))
		}
		return err
	})
	var likes map[string][]model.LikeRow
	if err == nil && s.buffer.config.Mode.LikesBuffered {
		likes, err = s.buffer.db.SomeLikes(ctx, kind, claims.claimed[kind], smallLoad)
	}
	if err != nil {
		return err
	}
	var pages []bufferrepo.MemberPage
	for _, state := range states {
		if members := likes[state.ID]; len(members) < smallLoad { // Its log may have added more.
			pages = append(pages, bufferrepo.MemberPage{ID: state.ID, Members: members, First: true, Last: state})
		}
	}
	return s.buffer.redis.Fill(ctx, kind, claims.claim, pages...)
}

// load gives Redis an open copy of a target. A large one stays claimed, and so ErrBusy, for a while.
func (s *Store) load(ctx context.Context, target model.Target, creatable []string) error {
	s.mu.Lock()
	refused := s.noRoom[target]
	s.mu.Unlock()
	if time.Now().Before(refused.until) {
		return refused.err
	}
	var (
		state  *model.State
		claims = s.buffer.newClaims(true)
	)
	err := edit.Run(ctx, s.buffer.db.Transact, claims, func(ctx context.Context, e *edit.Edit) error {
		if _, err := e.Create(ctx, target.Kind, creatable); err != nil {
			return err
		}
		var err error
		state, err = e.TakeOne(ctx, target, "", nil)
		return err
	})
	if err != nil {
		claims.Release(ctx, false)
		return err
	}
	fill := func(ctx context.Context) error {
		err := s.fill(ctx, target, claims.claim, state)
		if errors.As(err, new(model.OverloadedError)) {
			s.refuse(target, err)
		}
		if err != nil {
			claims.Release(ctx, true) // The log is saved, so drop the members that were loaded so far.
		}
		return err
	}
	if state.Likes <= largeLoad || !s.buffer.config.Mode.LikesBuffered {
		return fill(ctx)
	}
	select {
	case s.largeLoads <- fill:
	default: // The claim runs out, and a writer who still waits then tries again.
	}
	return model.ErrBusy
}

// refuse gives err to the writes to target for a while. Those that wait for a
// load in the background would not hear of it otherwise.
func (s *Store) refuse(target model.Target, err error) {
	s.buffer.log.Warn("a target does not fit in Redis, so writes to it are refused; raise maxmemory", "target", target.String(), "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.noRoom, func(_ model.Target, r refusal) bool { return now.After(r.until) })
	s.noRoom[target] = refusal{err: err, until: now.Add(noRoomPause)}
}

func (s *Store) loadLarge(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case fill := <-s.largeLoads:
			if err := fill(ctx); err != nil && ctx.Err() == nil && !errors.As(err, new(model.OverloadedError)) {
				s.buffer.log.Warn("could not load a target into Redis; its next write will try again", "error", err)
			}
		}
	}
}

// fill copies a claimed target to Redis, page by page and outside any
// transaction. The pages agree with state, because whatever changes the
// target's likes in the meantime ends the claim first.
//
// Before each page it checks that the rest will fit, since a full Redis refuses
// the writes to every target.
func (s *Store) fill(ctx context.Context, target model.Target, claim bufferrepo.Claim, state *model.State) error {
	for after, left := (model.Position{}), state.Likes; ; left -= loadPage {
		page := bufferrepo.MemberPage{ID: target.ID, First: after.ID == ""}
		if s.buffer.config.Mode.LikesBuffered {
			var err error
			if page.Members, err = s.buffer.db.LikesToLoad(ctx, target, after, loadPage); err != nil {
				return err
			}
		}
		if len(page.Members) >= smallLoad {
			if err := s.buffer.redis.CheckRoom(ctx, target, max(left, int64(len(page.Members))), page.Members); err != nil {
				return err
			}
		}
		if len(page.Members) < loadPage {
			page.Last = state
		}
		if err := s.buffer.redis.Fill(ctx, target.Kind, claim, page); err != nil || page.Last != nil {
			return err
		}
		last := page.Members[loadPage-1]
		after = model.Position{At: last.At, ID: last.Member}
	}
}
