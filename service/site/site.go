// Package site stops two sites from sharing one Redis prefix. A site is one PostgreSQL
// database and its servers. The package also notices when that database restarts, fails over
// or is restored, and so may have lost commits. Each such run of the database is called an
// incarnation.
//
// The servers share a lease on the prefix, which names their database and which
// each renews every second. A server of another database cannot take it, and
// does not start. After a failover or a move nobody renews it under the old
// name, so it runs out. The writes that a site's servers leave in Redis keep other sites out too.
//
// It is not for other programs to import.
package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

const (
	renewInterval = time.Second
	leaseTTL      = 3 * time.Second
	// takeLimit is long enough for a lease to run out. One that lasts longer is being renewed.
	takeLimit = leaseTTL + renewInterval
	// pollPause is the pause between two tries to take the lease, or two looks for a new incarnation.
	pollPause = 250 * time.Millisecond
	// reconcilePause is the pause after a comparison of the stores that failed.
	reconcilePause = 2 * time.Second
)

var errOtherSite = errors.New("servers of another database are running on this Redis with the same --redis-prefix, " +
	"and the two sites would lose each other's writes; give each site its own --redis-prefix, or stop the old servers before a move")

// Lease is one server's share in the lease.
type Lease struct {
	// LastBuffered is the latest mode epoch in which this site ran in buffered mode, or 0 if it
	// never has. Take reads it from Redis. If PostgreSQL has an earlier epoch, it has lost a
	// switch of mode.
	LastBuffered int64

	store   *postgres.Site
	prefix  *redisstore.Prefix
	breaker *limit.Breaker
	log     *slog.Logger
	// identity is the last that was read from a database which takes writes.
	identity atomic.Pointer[model.SiteIdentity]
	// owns says that the last renewal found this site to be the prefix's owner.
	owns atomic.Bool
	// lastOwned is the site as which this server last owned the prefix. Restoring a backup gives a running server another.
	lastOwned     atomic.Pointer[string]
	bufferedEpoch atomic.Int64
	// rewoundAt is the time of the last call of NoteRewind, or 0.
	rewoundAt atomic.Int64
	renewing  *background.Group
}

// Take takes the lease, and renews it until Stop. It fails if another database holds it, or if another
// site's writes are waiting. If Redis fails and is not required, it leaves the lease to the renewals.
func Take(ctx context.Context, store *postgres.Site, prefix *redisstore.Prefix, breaker *limit.Breaker, required bool, log *slog.Logger) (*Lease, error) {
	l := &Lease{store: store, prefix: prefix, breaker: breaker, log: log}
	l.lastOwned.Store(new(string))
	path, err := store.SearchPath(ctx)
	if err != nil {
		return nil, err
	}
	if path != "" {
		log.Warn("likelock ignores search_path and always uses the schema likelock; a second site needs a database of its own", "search_path", path)
	}
	for deadline := time.Now().Add(takeLimit); ; time.Sleep(pollPause) {
		late := time.Now().After(deadline)
		identity, err := store.Identity(ctx)
		if err != nil {
			return nil, err
		}
		l.identity.Store(&identity)
		switch l.LastBuffered, err = l.renew(ctx, identity); {
		case errors.Is(err, errOtherSite) && !late:
			continue
		case isConflict(err), err != nil && required:
			return nil, err
		case err != nil:
			log.Warn("cannot check yet that no other database uses this --redis-prefix", "error", err)
		}
		l.keepRenewing()
		return l, nil
	}
}

func isConflict(err error) bool {
	return errors.Is(err, errOtherSite) || errors.Is(err, errOthersWrites)
}

// keepRenewing does not log the failures of a store, which show in every request.
func (l *Lease) keepRenewing() {
	conflicts := background.FailureLog{
		Log: l.log, Level: slog.LevelError, Failed: "two sites share one Redis prefix", Recovered: "this site has its Redis prefix to itself again",
	}
	var (
		refusedSince time.Time
		// identified says that PostgreSQL has answered since the second loop last ran.
		identified atomic.Bool
	)
	l.renewing = background.NewGroup()
	l.renewing.Every(renewInterval, func(ctx context.Context) {
		identity, err := l.store.Identity(ctx)
		if err != nil || identity.Incarnation == "" {
			return
		}
		l.identity.Store(&identity)
		identified.Store(true)
		switch _, err := l.renew(ctx, identity); {
		case err == nil:
			refusedSince = time.Time{}
			conflicts.Report(ctx, nil)
		case !isConflict(err):
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) > takeLimit:
			conflicts.Report(ctx, err)
		}
	})
	// While PostgreSQL is down or silent, hold the lease with no incarnation.
	// That keeps other sites out, and lets in servers of a promoted standby.
	l.renewing.Every(renewInterval*5/4, func(ctx context.Context) {
		if !identified.Swap(false) {
			_, _ = l.renew(ctx, model.SiteIdentity{Site: l.identity.Load().Site})
		}
	})
}

// renew gives the latest epoch in which the site was buffered.
func (l *Lease) renew(ctx context.Context, as model.SiteIdentity) (lastBuffered int64, err error) {
	if err := l.breaker.Err(); err != nil {
		return 0, err
	}
	renewal, err := l.prefix.Renew(ctx, as.Site, as.Incarnation, leaseTTL, l.bufferedEpoch.Load())
	if renewal == nil {
		return 0, cmp.Or(err, errOtherSite)
	}
	return renewal.LastBuffered, l.own(ctx, as.Site, renewal.Owner)
}

// RecordBuffered records in Redis, now and with each renewal, that the site is
// buffered in epoch. A database that goes back to before that epoch forgets it.
func (l *Lease) RecordBuffered(ctx context.Context, epoch int64) error {
	l.bufferedEpoch.Store(epoch)
	if _, err := l.renew(ctx, *l.identity.Load()); err != nil && !isConflict(err) {
		return fmt.Errorf("record the mode in Redis: %w", err)
	}
	return nil
}

// NoteRewind makes Follow treat the database as a new incarnation, which it may not look like.
func (l *Lease) NoteRewind() { l.rewoundAt.Store(time.Now().UnixNano()) }

// Follow calls reconcile soon after the start, and again whenever the database
// has a new incarnation, each time until it succeeds. The caller stops the group.
func (l *Lease) Follow(what string, reconcile func(ctx context.Context, incarnation string) error) *background.Group {
	failures := background.FailureLog{
		Log: l.log.With("data", what), Level: slog.LevelWarn,
		Failed: "cannot compare Redis with PostgreSQL; it will be tried again", Recovered: "Redis has been compared with PostgreSQL",
	}
	var (
		reconciled string
		failedAt   time.Time
	)
	following := background.NewGroup()
	following.Every(pollPause, func(ctx context.Context) {
		incarnation := l.identity.Load().Incarnation
		if at := l.rewoundAt.Load(); at != 0 {
			incarnation += "/" + strconv.FormatInt(at, 10)
		}
		if incarnation == reconciled || l.breaker.Err() != nil || time.Since(failedAt) < reconcilePause {
			return
		}
		err := reconcile(ctx, incarnation)
		if failures.Report(ctx, err); err == nil {
			reconciled = incarnation
		} else {
			failedAt = time.Now()
		}
	})
	return following
}

// Database names this server's database, as it was a moment ago. Servers that give the same
// name write to the same one.
func (l *Lease) Database() string {
	identity := l.identity.Load()
	return identity.Site + " " + identity.Incarnation
}

// Stop ends the renewals. It leaves the lease to run out, since other servers may share it.
func (l *Lease) Stop() { l.renewing.Stop() }
