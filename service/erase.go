package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository"
)

// eraseLimit bounds one call of Erase. What it has done by then stays done.
const eraseLimit = 30 * time.Second

// Erase removes all that is kept about a member, and lowers the counts that
// they had raised. If it is cut short after it may have changed something, the
// error is ErrOutcomeUnknown, and calling it again finishes the work.
func (s *Service) Erase(ctx context.Context, member string) error {
	ctx, cancel := context.WithTimeout(ctx, eraseLimit)
	defer cancel()

	// A like that was given and taken back is still in a log, where an older copy
	// of Redis could revive it. A target that fails here is none of this member's business.
	if err := s.flushTargets(ctx); hopeless(err) {
		return notApplied(err)
	}
	e := erasure{service: s, member: member}
	// Redis comes first: a like that is flushed in between is then found in PostgreSQL.
	err := e.pending(ctx)
	for _, kind := range repository.Kinds() {
		if err == nil {
			err = e.stored(ctx, kind)
		}
	}
	if err == nil {
		err = s.eraseVisits(ctx, member)
	}
	if err != nil && (e.begun || errors.Is(ctx.Err(), context.DeadlineExceeded)) {
		return fmt.Errorf("%w: erasure cut short: %s", repository.ErrOutcomeUnknown, err.Error())
	}
	return err
}

type erasure struct {
	service *Service
	member  string
	begun   bool
}

// pending erases the member's likes of targets that have unflushed changes.
func (e *erasure) pending(ctx context.Context) error {
	for kind, shard := range e.service.shards() {
		for ids, err := range e.service.cache.Dirty(ctx, kind, shard) {
			if err != nil {
				return err
			}
			copies, err := e.service.cache.Read(ctx, kind, lookupsOf(ids, e.member))
			if err != nil {
				return err
			}
			var liked []string
			for _, cached := range copies {
				if cached.Liked {
					liked = append(liked, cached.ID)
				}
			}
			if err := e.unlike(ctx, kind, liked); err != nil {
				return err
			}
		}
	}
	return nil
}

// stored erases the member's likes that PostgreSQL has.
func (e *erasure) stored(ctx context.Context, kind repository.Kind) error {
	for after := ""; ; {
		ids, err := e.service.db.LikedIDs(ctx, kind, e.member, after, editChunk)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := e.unlike(ctx, kind, ids); err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
}

func (e *erasure) unlike(ctx context.Context, kind repository.Kind, ids []string) error {
	return e.service.AmendEach(ctx, kind, ids, repository.Unlike, func(ctx context.Context, tx *repository.Tx, ids []string) (map[string][]string, error) {
		e.begun = true
		changes, members := make([]*repository.Change, len(ids)), map[string][]string{}
		for i, id := range ids {
			changes[i] = &repository.Change{ID: id, Members: []repository.MemberChange{{ID: e.member, Effect: repository.Unlike}}}
			members[id] = []string{e.member}
		}
		return members, tx.Write(ctx, kind, changes)
	})
}
