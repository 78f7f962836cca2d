package moderation

import (
	"context"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// Add bans a member.
func (b *Bans) Add(ctx context.Context, member string) error {
	return b.change(ctx, func() error {
		room, err := b.store.Add(ctx, member, MaxBans)
		if err == nil && !room {
			return model.Invalidf("%d members are banned already, which is the limit", MaxBans)
		}
		return err
	})
}

// Remove lifts a member's ban, if there is one.
func (b *Bans) Remove(ctx context.Context, member string) error {
	return b.change(ctx, func() error { return b.store.Remove(ctx, member) })
}

// change makes a change that holds on this server by the time that it returns.
func (b *Bans) change(ctx context.Context, fn func() error) error {
	err := model.RetryBusy(b.config.LockWait, fn)
	if err == nil {
		_ = b.Refresh(ctx) // The change is committed. If this fails, so does the next poll, which logs it.
	}
	return err
}

// List gives a page of bans, newest first.
func (b *Bans) List(ctx context.Context, paging model.Paging) (model.Page[model.Ban], error) {
	return model.Paginate(paging, "bans",
		func(after model.Position, limit int) ([]model.Ban, error) { return b.store.List(ctx, after, limit) },
		func(last model.Ban) model.Position { return model.Position{At: last.At.UTC(), ID: last.Member} })
}

// AwaitSpread returns once no write of a banned member can still be committed on
// any server. It returns at once for a member who is not banned.
func (b *Bans) AwaitSpread(ctx context.Context, member string) error {
	age, err := b.store.Age(ctx, member)
	if err != nil || age < 0 {
		return err
	}
	// A write that passed its check just before the ban commits within the lease, or never.
	if !background.Sleep(ctx, max(model.SpreadLimit+time.Second/2, b.config.LockLease)-age) {
		return ctx.Err()
	}
	return nil
}
