package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	heartbeatInterval = time.Second
	// heartbeatTTL is how long a silent server counts as alive. One that was
	// only paused finds the epoch raised, and stops.
	heartbeatTTL = 3 * time.Second
	// joinLimit bounds the wait for other servers to be done with the mode, or to be found dead.
	joinLimit = 30 * time.Second
)

// join enters this server in the mode in force, or switches that to its own if no other lives.
func (s *Service) join(ctx context.Context) error {
	var firstSeen time.Time
	for deadline := time.Now().Add(joinLimit); ; time.Sleep(100 * time.Millisecond) {
		err := s.db.Transact(ctx, func(ctx context.Context, tx *repository.Tx) error {
			regime, err := tx.LockRegime(ctx)
			if err != nil {
				return err
			}
			seen, err := tx.LastHeartbeat(ctx, heartbeatTTL)
			if err != nil {
				return err
			}
			if regime.Mode != s.config.Mode && !seen.IsZero() {
				// A server that was just killed looks alive for a while.
				if firstSeen.IsZero() || !seen.After(firstSeen) {
					firstSeen = seen
					return repository.ErrBusy
				}
				return fmt.Errorf("other servers are running with %s; stop them all before you switch to %s", regime.Mode, s.config.Mode)
			}
			if s.regime, err = s.succeed(regime); err != nil {
				return err
			}
			if err := tx.SetRegime(ctx, s.regime); err != nil {
				return err
			}
			return tx.Join(ctx, s.id, s.regime.Epoch)
		})
		if !errors.Is(err, repository.ErrBusy) || time.Now().After(deadline) {
			return err
		}
	}
}

// succeed is the regime once this server has joined old.
func (s *Service) succeed(old repository.Regime) (repository.Regime, error) {
	pending := old.Buffered() || old.Draining()
	if pending && old.Prefix != s.redis.Keys.Prefix {
		return old, fmt.Errorf("buffered changes may be pending under --redis-prefix %q; "+
			"to change the prefix, first start a durable server with the old one", old.Prefix)
	}
	regime := old
	regime.Prefix = s.redis.Keys.Prefix
	if old.Mode != s.config.Mode {
		// The step is random so that copies which another database left in this Redis are not taken for ours.
		regime.Mode, regime.Epoch = s.config.Mode, old.Epoch+1+rand.Int64N(1<<32)
		if !pending {
			regime.ValidFrom = regime.Epoch
		}
	}
	return regime, nil
}

// drain finishes a switch of mode: it saves what the old one left pending, and drops its copies.
func (s *Service) drain(ctx context.Context) error {
	s.log.Info("switching mode: saving what is pending in Redis", "mode", s.regime.String())
	for kind, shard := range s.shards() {
		for ids, err := range s.cache.Loaded(ctx, kind, shard) {
			if err == nil {
				err = s.editEach(ctx, ids, evict(kind))
			}
			if err != nil {
				return err
			}
		}
	}
	s.regime.ValidFrom = s.regime.Epoch
	if !s.regime.Buffered() {
		s.cache = nil
	}
	return s.edit(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
		if _, err := e.LockRegime(ctx); err != nil {
			return err
		}
		if err := e.CheckEpoch(ctx); err != nil {
			return err
		}
		return e.SetRegime(ctx, s.regime)
	})
}

// heartbeat keeps this server counted as alive, and notices a switch that it slept through.
func (s *Service) heartbeat(ctx context.Context) {
	fenced := false
	every(ctx, heartbeatInterval, func() {
		// Other failures show in every request, and in Ready.
		if !fenced && errors.Is(s.db.Heartbeat(ctx, s.id), repository.ErrFenced) {
			fenced = true
			close(s.fenced)
		}
	})
}

// Fenced is closed when another server has switched the mode. This one can do nothing more.
func (s *Service) Fenced() <-chan struct{} { return s.fenced }
