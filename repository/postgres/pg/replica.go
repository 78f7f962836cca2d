package pg

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/singleflight"

	"github.com/likelock/likelock/service/model"
)

// failureLogInterval is the least time between two log lines about reads that failed on a healthy standby.
const failureLogInterval = time.Minute

// ReplicaResult says how one read was served.
type ReplicaResult string

// All but ReplicaServed mean that the read went to the primary.
const (
	// ReplicaServed is a read that the standby answered.
	ReplicaServed ReplicaResult = "served"
	// ReplicaUnusable is a read made while the standby was down, silent or too far behind.
	ReplicaUnusable ReplicaResult = "unusable"
	// ReplicaFailed is a read that failed on a standby which passes its check, as in a recovery conflict.
	ReplicaFailed ReplicaResult = "failed"
	// ReplicaMissing is a read of something that the standby did not have.
	ReplicaMissing ReplicaResult = "missing"
)

// ReplicaResults lists every ReplicaResult.
func ReplicaResults() []ReplicaResult {
	return []ReplicaResult{ReplicaServed, ReplicaUnusable, ReplicaFailed, ReplicaMissing}
}

// ReplicaConfig is what a Replica needs.
type ReplicaConfig struct {
	Primary *DB
	Standby *Standby
	// Server is the id of this server's heartbeat.
	Server string
	// OnRead is told of each read.
	OnRead func(ReplicaResult)
}

// Replica is a Querier that runs reads on a standby, where they may lag by up to MaxReplicaLag,
// and on the primary whenever the standby cannot serve them.
//
// Every server writes a heartbeat under a random id to the primary each second.
// A standby is used only if it has a recent heartbeat of this very server. That
// one row proves that it is a copy of the right database, that it has the
// migrations which ran before this server started, and how far it lags.
type Replica struct {
	config ReplicaConfig
	log    *slog.Logger

	// pools is nil while the standby is unusable.
	pools atomic.Pointer[StandbyPools]
	clock atomic.Pointer[clockReading]
	// checks lets the callers who want the standby checked share one check, and
	// keeps two from changing pools at once.
	checks singleflight.Group
	// failureLogged is when a failed read was last logged.
	failureLogged atomic.Pointer[time.Time]

	cancel   context.CancelFunc
	watching sync.WaitGroup
}

// StartReplica returns a reader that watches the standby until Stop. It needs only the primary to be up.
func StartReplica(ctx context.Context, config ReplicaConfig, log *slog.Logger) (*Replica, error) {
	r := &Replica{config: config, log: log}
	if err := r.readClock(ctx); err != nil {
		return nil, err
	}
	r.pools.Store(config.Standby.Open())
	ctx, r.cancel = context.WithCancel(context.Background())
	r.watching.Go(func() { every(ctx, checkInterval, func() { r.check() }) })
	// If the primary does not answer, the last reading of its clock still serves.
	r.watching.Go(func() { every(ctx, clockInterval, func() { _ = r.readClock(ctx) }) })
	return r, nil
}

func every(ctx context.Context, pause time.Duration, fn func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			fn()
		}
	}
}

// Stop ends the checks, and closes the connections to the standby.
func (r *Replica) Stop() {
	r.cancel()
	r.watching.Wait()
	if pools := r.pools.Swap(nil); pools != nil {
		pools.Close()
	}
}

// Usable says whether reads go to the standby now.
func (r *Replica) Usable() bool { return r.pools.Load() != nil }

// Do runs fn on the standby, and again on the primary if that returns any error.
// So fn must only read, and must start afresh each time. If it returns
// sql.ErrNoRows or a model.NotFoundError, that is the primary's answer, and never
// that of a standby which has yet to see a new row.
func (r *Replica) Do(ctx context.Context, fn ConnFunc) error {
	result := ReplicaUnusable
	if pools := r.pools.Load(); pools != nil {
		err := pools.Lists.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
			// One address may lead to several standbys, so each connection is checked before each use.
			if err := r.checkLag(ctx, conn); err != nil {
				return err
			}
			return fn(ctx, conn)
		})
		if err != nil && ctx.Err() != nil {
			return err
		}
		result = r.resultOf(err, pools)
	}
	r.config.OnRead(result)
	if result == ReplicaServed {
		return nil
	}
	return r.config.Primary.Lists.Do(ctx, fn)
}

// resultOf sorts the outcome of a read on pools. It logs a failure unless the check has.
func (r *Replica) resultOf(err error, pools *StandbyPools) ReplicaResult {
	switch {
	case err == nil:
		return ReplicaServed
	case errors.Is(err, sql.ErrNoRows), errors.As(err, new(model.NotFoundError)):
		return ReplicaMissing
	case r.pools.Load() != pools || !r.check():
		return ReplicaUnusable
	}
	last := r.failureLogged.Load()
	if (last == nil || time.Since(*last) >= failureLogInterval) && r.failureLogged.CompareAndSwap(last, new(time.Now())) {
		r.log.Warn("a read failed on the standby, and went to the primary", "error", err)
	}
	return ReplicaFailed
}
