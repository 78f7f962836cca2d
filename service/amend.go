package service

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository"
)

// amendPause is how long live writers have a buffered target between two
// amendments. They poll, so without it they might never find it free.
const amendPause = 5 * lanePause

// Amendment changes the rows of ids. It returns, by id, the members whose likes it may have changed.
type Amendment func(ctx context.Context, tx *repository.Tx, ids []string) (map[string][]string, error)

// AmendEach is EditEach for changes that only add likes, with effect Like, or
// only remove them. The first sort creates the targets that do not exist.
//
// It updates the copies in Redis instead of dropping them. A hot post that was
// dropped after each erasure, or each part of an import, would never finish loading.
func (s *Service) AmendEach(ctx context.Context, kind repository.Kind, ids []string, effect repository.Effect, amend Amendment) error {
	live := false
	err := s.editEach(ctx, ids, func(ctx context.Context, e *edit, ids []string, patience repository.Patience) ([]string, error) {
		if effect == repository.Like {
			if _, err := e.Create(ctx, kind, ids); err != nil {
				return nil, err
			}
		}
		if err := e.spareLoads(ctx, kind, ids, patience); err != nil {
			return nil, err
		}
		held, err := e.take(ctx, kind, ids, patience)
		if err != nil || len(held) == 0 {
			return nil, err
		}
		members, err := amend(ctx, e.Tx, held)
		if err != nil || len(e.whole) == 0 {
			return held, err
		}
		live = true
		return held, e.keepCopies(ctx, kind, effect, members)
	})
	if live {
		time.Sleep(amendPause)
	}
	return err
}

// spareLoads fails with ErrBusy while one of ids is being loaded. Taking it
// would end that load, and a long one would never finish between two takes.
// A load begins under the row lock, so none begins after this check.
func (e *edit) spareLoads(ctx context.Context, kind repository.Kind, ids []string, patience repository.Patience) error {
	if e.service.cache == nil {
		return nil
	}
	if _, err := e.Lock(ctx, kind, ids, patience); err != nil {
		return err
	}
	err := e.service.cache.Unclaimed(ctx, kind, ids)
	if err != nil {
		time.Sleep(lanePause) // Redis has no way to wait for a claim.
	}
	return err
}

// keepCopies arranges that the whole copies take writes again after the commit.
func (e *edit) keepCopies(ctx context.Context, kind repository.Kind, effect repository.Effect, members map[string][]string) error {
	states, err := e.Read(ctx, kind, lookupsOf(e.whole, ""))
	if err != nil {
		return err
	}
	if !e.service.regime.LikesBuffered {
		members = nil
	}
	e.onCommit = func() {
		// A copy that stays claimed is dropped, which costs only a load.
		if err := e.service.cache.Reopen(ctx, kind, e.claim, states, effect, members); err != nil {
			e.service.log.Debug("could not update copies in Redis", "error", err)
		}
	}
	return nil
}
