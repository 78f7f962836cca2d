package moderation

import (
	"context"
	"errors"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// PutVoid sets a member's public reactions aside. A repeat goes on with a void that was cut short, and takes nothing
// more for one that has finished.
func (m *Moderator) PutVoid(ctx context.Context, request model.VoidRequest) (void *model.Void, created bool, err error) {
	if void, err = m.config.Voids.Get(ctx, request.ID); err == nil && void == nil {
		void, created, err = m.addVoid(ctx, request)
	}
	switch {
	case err != nil:
		return nil, false, err
	case void == nil || void.State == model.VoidRestoring:
		return nil, false, errBeingUndone(request.ID)
	case !void.Equal(request):
		return nil, false, model.Refusef(model.VoidConflict, "the void %q exists with another member_id, owner, since or reason", request.ID)
	case void.State == model.VoidHeld:
		return void, created, nil
	}

	if err = m.inSteps(ctx, "void", m.finishVoid(void)); err == nil {
		void, err = m.config.Voids.Get(ctx, request.ID)
	}
	switch {
	case err != nil && !errors.Is(err, model.ErrOutcomeUnknown):
		return nil, false, model.CutShort("void", err) // The void exists, so something was applied.
	case err == nil && (void == nil || void.State == model.VoidRestoring):
		return nil, false, errBeingUndone(request.ID)
	}
	return void, created, err
}

func errBeingUndone(id string) error {
	return model.Refusef(model.VoidConflict, "the void %q is being undone; DELETE finishes that", id)
}

// addVoid gives the void that has the request's id afterwards, which another call may have created.
func (m *Moderator) addVoid(ctx context.Context, request model.VoidRequest) (void *model.Void, created bool, err error) {
	until, err := m.settle(ctx, request.Member)
	if err != nil {
		return nil, false, err
	}
	err = m.inSteps(ctx, "void", once(func(ctx context.Context) (err error) {
		created, err = m.config.Voids.Add(ctx, request, until)
		return err
	}))
	if err != nil {
		return nil, false, err
	}
	if void, err = m.config.Voids.Get(ctx, request.ID); err != nil {
		return nil, false, model.CutShort("void", err)
	}
	return void, created, nil
}

// DeleteVoid gives the reactions of a void back, and then deletes it. One that does not exist is no error.
func (m *Moderator) DeleteVoid(ctx context.Context, id string) error {
	void, err := m.config.Voids.Get(ctx, id)
	if err != nil || void == nil {
		return err
	}
	begin := func(ctx context.Context) (bool, error) {
		if void.State == model.VoidRestoring {
			return false, nil
		}
		if err := m.config.Voids.Advance(ctx, void, model.VoidRestoring); err != nil {
			return false, err
		}
		void.State = model.VoidRestoring
		return true, nil
	}
	return m.inSteps(ctx, "restore", begin, m.restore(void))
}

// finishVoid is the step that does the rest of what a void was doing.
func (m *Moderator) finishVoid(void *model.Void) step {
	if void.State == model.VoidRestoring {
		return m.restore(void)
	}
	pick := postgres.MemberPick{Member: void.Member, Until: void.CreatedAt, Since: void.Since, Owner: void.Owner, PublicOnly: true}
	take := m.takeBack(pick, model.ByVoid, func(ctx context.Context, e *targets.Edit, removed []model.Given) error {
		return e.SetAside(ctx, void, removed)
	})
	return untilVoidChanges(take, func(ctx context.Context) error { return m.config.Voids.Advance(ctx, void, model.VoidHeld) })
}

// restore is the step that gives back the reactions of a void which is restoring.
func (m *Moderator) restore(void *model.Void) step {
	giveBack := func(ctx context.Context) (bool, error) {
		some, err := m.config.Voids.SomeTargets(ctx, void, memberStep)
		if err != nil || len(some) == 0 {
			return false, err
		}
		some = slices.DeleteFunc(some, model.Target.IsZero)
		return true, m.config.Editor.Change(ctx, some, false, func(ctx context.Context, e *targets.Edit, rows []*model.Snapshot) error {
			given, err := e.TakeOut(ctx, void, rows)
			if err == nil {
				_, err = e.Adopt(ctx, given, model.ByRestore)
			}
			return err
		})
	}
	return untilVoidChanges(giveBack, func(ctx context.Context) error { return m.config.Voids.DeleteRestored(ctx, void) })
}

// untilVoidChanges is work, followed by end. It stops without an error if another call has taken the void further.
func untilVoidChanges(work step, end func(context.Context) error) step {
	return func(ctx context.Context) (bool, error) {
		switch more, err := work(ctx); {
		case errors.Is(err, postgres.ErrVoidChanged):
			return false, nil
		case more || err != nil:
			return more, err
		}
		return false, end(ctx)
	}
}

// Void gives one void.
func (m *Moderator) Void(ctx context.Context, id string) (*model.Void, error) {
	void, err := m.config.Voids.Get(ctx, id)
	if err == nil && void == nil {
		return nil, model.Refusef(model.VoidNotFound, "there is no void %q", id)
	}
	return void, err
}

// Voids gives a page of voids, newest first, and only one member's unless that is empty.
func (m *Moderator) Voids(ctx context.Context, member string, paging model.Paging) (model.Page[model.Void], error) {
	return model.Paginate(paging, "voids",
		func(after model.Position, limit int) ([]model.Void, error) {
			return m.config.Voids.List(ctx, member, after, limit)
		},
		func(last model.Void) model.Position { return model.Position{At: last.CreatedAt.UTC(), ID: last.ID} })
}
