package targets

import (
	"cmp"
	"context"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// Put creates a target unless it exists, applies patch, and returns the target with the reactions of member.
// A new state reaches all below the target in the same transaction. needs must cover what patch sets.
func (s *Service) Put(ctx context.Context, target model.Target, patch model.Patch, member string, needs model.Parts) (
	after model.Snapshot, created bool, err error,
) {
	lookups := []model.Lookup{{Target: target, Member: member, Needs: needs}}
	found, err := s.Read(ctx, lookups)
	if err != nil {
		return after, false, err
	}
	// Applications put the same target again and again, and that should take no lock.
	if found[0] != nil && !patch.Apply(new(*found[0])) {
		return *found[0], false, nil
	}

	transact := s.store.Transact
	if found[0] != nil && (patch.State != nil || patch.Parent != nil) {
		transact = s.store.Job // There may be many targets below it.
	}
	// In buffered mode an edit ends a load of its target, so frequent edits could keep it from ever taking a
	// write. This one gives a load half of its wait, and then goes ahead, since a moderator should not be refused.
	yieldUntil := time.Now().Add(s.editor.wait / 2)
	err = s.editor.Do(ctx, transact, func(ctx context.Context, e *Edit) error {
		added, err := e.CreateNow(ctx, []model.Target{target})
		if err != nil {
			return err
		}
		if err := s.patch(ctx, e, target, patch, yieldUntil); err != nil {
			return err
		}
		if err := e.Keep(ctx); err != nil {
			return err
		}
		created = len(added) > 0
		found, err = e.Read(ctx, lookups)
		return err
	})
	if err != nil {
		return after, false, err
	}
	found[0].Spec, err = s.kinds.Current().Find(target.Kind, "")
	return *found[0], created, err
}

func (s *Service) patch(ctx context.Context, e *Edit, target model.Target, patch model.Patch, yieldUntil time.Time) error {
	mode := postgres.Wait
	if patch.State != nil || patch.Parent != nil {
		mode = postgres.Seal // Before the claim, which updates the row.
	}
	rows, err := e.Lock(ctx, []model.Target{target}, mode)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		// Either its kind is gone, or it was deleted after Create found it, and the edit must be tried again.
		_, err := s.kinds.Fresh(ctx, target.Kind, "")
		return cmp.Or(err, model.ErrBusy)
	}
	if time.Now().Before(yieldUntil) {
		if err := e.claims.CheckUnclaimed(ctx, rows); err != nil {
			return err
		}
	}
	if err := e.Claim(ctx, rows); err != nil {
		return err
	}
	row := rows[0]
	parent, ownState := row.Parent, row.OwnState
	switch changed := patch.Apply(row); {
	case !changed:
		return nil
	case row.Parent == parent && row.OwnState == ownState:
		return e.Update(ctx, rows)
	}
	return e.Rearrange(ctx, rows)
}

// CreateUnlessDeleted creates a target for --auto-create, unless it exists or was deleted lately.
func (s *Service) CreateUnlessDeleted(ctx context.Context, target model.Target) error {
	return s.editor.Do(ctx, s.store.Transact, func(ctx context.Context, e *Edit) error {
		_, err := e.CreateUnlessDeleted(ctx, []model.Target{target})
		return err
	})
}
