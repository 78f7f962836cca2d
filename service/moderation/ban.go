package moderation

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// MaxBans is the most members that can be banned.
	MaxBans = 1_000_000
	// pollInterval is the pause between two looks for changes.
	pollInterval = time.Second
)

// BanConfig is the settings that bans depend on.
type BanConfig struct {
	// LockWait is how long a change waits for another. LockLease is how long a
	// stalled server's write may stay uncommitted.
	LockWait, LockLease time.Duration
	// Rewinds, unless nil, counts the times that PostgreSQL has gone back in time. All bans are read again after each.
	Rewinds func() int64
	// AlsoRead, unless nil, is part of each read of the bans, so that what it reads is as fresh as they are.
	AlsoRead func(context.Context) error
}

// Bans keeps banned members from reacting, viewing and searching.
//
// Each server has all the bans in memory, and polls for changes. PostgreSQL also
// refuses a durable write whose member was banned since the server last looked.
type Bans struct {
	store     *postgres.Bans
	config    BanConfig
	refresher *background.Refresher
	polling   *background.Group
	// rewinds is what config.Rewinds gave before the last read. Only read uses it.
	rewinds int64
	// freshUntil is when the cached bans become too old to rely on, after which Check waits for
	// the next poll. It is nil while polls fail, so that an outage of PostgreSQL does not delay
	// every buffered write.
	freshUntil atomic.Pointer[time.Time]

	mu       sync.RWMutex
	members  map[string]struct{}
	revision time.Time
}

// StartBans reads the bans, and polls for changes until Stop.
func StartBans(ctx context.Context, store *postgres.Bans, config BanConfig, log *slog.Logger) (*Bans, error) {
	if config.Rewinds == nil {
		config.Rewinds = func() int64 { return 0 }
	}
	b := &Bans{store: store, config: config, members: map[string]struct{}{}}
	b.refresher = background.NewRefresher(b.read)
	if err := b.Refresh(ctx); err != nil {
		return nil, err
	}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "cannot read the bans; this server goes by those that it knows", Recovered: "the bans can be read again",
	}
	b.polling = background.NewGroup()
	b.polling.Every(pollInterval, func(ctx context.Context) {
		err := b.Refresh(ctx)
		if failures.Report(ctx, err); err != nil {
			b.freshUntil.Store(nil)
		}
	})
	return b, nil
}

// Stop ends the polling.
func (b *Bans) Stop() { b.polling.Stop() }

// Refresh brings the copy in memory up to date.
func (b *Bans) Refresh(ctx context.Context) error { return b.refresher.Refresh(ctx) }

func (b *Bans) read(ctx context.Context) error {
	start, rewinds := time.Now(), b.config.Rewinds()
	update, err := b.store.Since(ctx, b.Revision())
	if err == nil && (rewinds != b.rewinds || (update != nil && !b.extend(update))) {
		if update, err = b.store.Since(ctx, time.Time{}); err == nil {
			b.replace(update)
		}
	}
	if err == nil && b.config.AlsoRead != nil {
		err = b.config.AlsoRead(ctx)
	}
	if err == nil {
		b.rewinds = rewinds
		b.freshUntil.Store(new(start.Add(model.SpreadLimit)))
	}
	return err
}

// extend applies an update, and says whether the copy is then right. It is not after a backup
// was restored, or if this server has missed a ban that was lifted long ago.
func (b *Bans) extend(update *postgres.BanUpdate) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, member := range update.Lifted {
		delete(b.members, member)
	}
	for _, member := range update.Added {
		b.members[member] = struct{}{}
	}
	right := len(b.members) == update.Total && update.Revision.After(b.revision)
	if right {
		b.revision = update.Revision
	}
	return right
}

func (b *Bans) replace(all *postgres.BanUpdate) {
	members := make(map[string]struct{}, all.Total)
	for _, member := range all.Added {
		members[member] = struct{}{}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members, b.revision = members, all.Revision
}

// Revision is that of the copy in memory.
func (b *Bans) Revision() time.Time {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.revision
}

// Banned gives the refusal for a member who is banned according to the copy in memory, and otherwise nil.
func (b *Bans) Banned(member string) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if _, banned := b.members[member]; banned {
		return model.Refusef(model.MemberBanned, "this member is banned")
	}
	return nil
}

// AwaitFresh gives the copy in memory a moment to catch up if it is too old, as
// after the server has been paused. If that is in vain, nobody waits again until a read succeeds.
func (b *Bans) AwaitFresh() {
	for giveUp := time.Now().Add(pollInterval + pollInterval/4); ; time.Sleep(10 * time.Millisecond) {
		until, now := b.freshUntil.Load(), time.Now()
		if until == nil || now.Before(*until) || (now.After(giveUp) && b.freshUntil.CompareAndSwap(until, nil)) {
			return
		}
	}
}

// Check is Banned after AwaitFresh, for a write that PostgreSQL does not check.
func (b *Bans) Check(member string) error {
	if member != "" {
		b.AwaitFresh()
	}
	return b.Banned(member)
}
