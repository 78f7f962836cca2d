package buffer

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	heartbeatInterval = time.Second
	// heartbeatTTL is how long a silent server counts as alive. One that was
	// only paused finds on waking that the epoch has risen, and stops.
	heartbeatTTL = 3 * time.Second
	// joinLimit bounds the wait for other servers to finish joining, or to be found dead.
	joinLimit = 30 * time.Second
)

// JoinConfig is what a server asks for.
type JoinConfig struct {
	Mode        model.Mode
	RedisPrefix string
	// LastBuffered is the latest epoch in which Redis has seen this database buffered, or 0.
	LastBuffered int64
	// OnRewind is called each time that the database is found to have gone back in time under this server.
	OnRewind func()
	// Drain saves all that an earlier mode left pending in Redis, and drops its copies.
	Drain func(context.Context, model.StoredMode) error
}

// Membership is one server's place among those of the mode in force. All servers of a database count in
// one mode, durable or buffered, which is switched only when none of the old one is left.
type Membership struct {
	// Mode is the mode in force. Nothing of an earlier one is pending.
	Mode model.StoredMode
	// Rewound says that the database had gone back to before a switch of mode.
	Rewound bool
	// Server is the random id of this server's heartbeat.
	Server string

	store     *postgres.Mode
	switched  chan struct{}
	heartbeat *background.Group
	// joinedAt is the time of the first heartbeat, by the database's clock.
	joinedAt time.Time
	rewinds  atomic.Int64
}

// Join enters a server in the mode in force, or switches that to the server's own
// if no other server lives. It then sends heartbeats until Leave.
func Join(ctx context.Context, store *postgres.Mode, config JoinConfig, log *slog.Logger) (*Membership, error) {
	m := &Membership{store: store, Server: cryptorand.Text(), switched: make(chan struct{})}
	before, err := m.enter(ctx, config)
	if err != nil {
		return nil, err
	}
	if before.Prefix != "" && before.Prefix != config.RedisPrefix {
		log.Warn("this database was last served with another --redis-prefix; a prefix does not part its data, so a second site needs a database of its own",
			"before", before.Prefix, "now", config.RedisPrefix)
	}
	if m.Rewound {
		log.Error("PostgreSQL has gone back in time, to before a switch of mode; what waits in Redis is kept")
	}
	epoch, noteSwitch := m.Mode.Epoch, sync.OnceFunc(func() { close(m.switched) })
	lastBeat := m.joinedAt
	m.heartbeat = background.NewGroup()
	m.heartbeat.Every(heartbeatInterval, func(ctx context.Context) {
		beat, err := store.Heartbeat(ctx, m.Server, epoch)
		if errors.Is(err, model.ErrModeSwitched) {
			noteSwitch()
		}
		if err != nil {
			return // It is not logged here, since it shows in every request and in /readyz.
		}
		if beat.Previous.Before(lastBeat) {
			log.Error("PostgreSQL has gone back in time, and lost what was committed since; this server reads again all that it caches",
				"lost_heartbeat", lastBeat.UTC())
			m.rewinds.Add(1)
			config.OnRewind()
		}
		lastBeat = beat.At
	})
	if m.Mode.Draining() {
		log.Info("switching mode: saving what is pending in Redis", "mode", m.Mode.String())
		if err := m.drain(ctx, config); err != nil {
			m.Leave()
			return nil, fmt.Errorf("save what buffered mode left pending: %w", err)
		}
	}
	return m, nil
}

// enter returns the mode that was stored before.
func (m *Membership) enter(ctx context.Context, config JoinConfig) (before model.StoredMode, err error) {
	var firstSeen time.Time
	err = m.update(ctx, func(old model.StoredMode, lastSeen time.Time) (model.StoredMode, error) {
		before, m.Rewound = old, config.LastBuffered > old.Epoch
		if (old.Mode == config.Mode && !m.Rewound) || lastSeen.IsZero() {
			return nextMode(old, config, m.Rewound)
		}
		// A server that was just killed still has a recent heartbeat. Only a newer one proves that it lives.
		if firstSeen.IsZero() || !lastSeen.After(firstSeen) {
			firstSeen = lastSeen
			return old, model.ErrBusy
		}
		if old.Mode == config.Mode {
			m.Rewound = false // A new epoch would stop the living servers, so it waits for a start with none.
			return nextMode(old, config, false)
		}
		return old, fmt.Errorf("other servers are running with %s; stop them all before you switch to %s", old.Mode, config.Mode)
	})
	return before, err
}

// nextMode is the stored mode once a server with config has joined old.
func nextMode(old model.StoredMode, config JoinConfig, rewound bool) (model.StoredMode, error) {
	if old.UsesBuffer() && old.Prefix != config.RedisPrefix {
		return old, fmt.Errorf("buffered changes may be pending under --redis-prefix %q; "+
			"to change the prefix, first start a durable server with the old one", old.Prefix)
	}
	stored := old
	stored.Prefix = config.RedisPrefix
	if old.Mode == config.Mode && !rewound {
		return stored, nil
	}
	// The step is random so that copies which another database left in this Redis are not mistaken for ours.
	stored.Mode, stored.Epoch = config.Mode, max(old.Epoch, config.LastBuffered)+1+rand.Int64N(1<<32)
	switch {
	case old.UsesBuffer():
	case rewound:
		stored.ValidFrom = config.LastBuffered // The drain then saves the copies of the epoch that the database forgot.
	default:
		stored.ValidFrom = stored.Epoch
	}
	return stored, nil
}

// drain finishes a switch of mode.
func (m *Membership) drain(ctx context.Context, config JoinConfig) error {
	if err := config.Drain(ctx, m.Mode); err != nil {
		return err
	}
	epoch := m.Mode.Epoch
	return m.update(ctx, func(stored model.StoredMode, _ time.Time) (model.StoredMode, error) {
		if stored.Epoch != epoch {
			return stored, model.ErrModeSwitched
		}
		stored.ValidFrom = epoch
		return stored, nil
	})
}

// update stores the mode that decide gives. It tries again after ErrBusy, for up to joinLimit.
func (m *Membership) update(ctx context.Context, decide func(old model.StoredMode, lastSeen time.Time) (model.StoredMode, error)) error {
	for deadline := time.Now().Add(joinLimit); ; time.Sleep(100 * time.Millisecond) {
		beat, err := m.store.Update(ctx, m.Server, heartbeatTTL, func(old model.StoredMode, lastSeen time.Time) (_ model.StoredMode, err error) {
			m.Mode, err = decide(old, lastSeen)
			return m.Mode, err
		})
		m.joinedAt = beat.At
		if !errors.Is(err, model.ErrBusy) || time.Now().After(deadline) {
			return err
		}
	}
}

// Switched is closed when another server has switched the mode. This one can then do nothing more.
func (m *Membership) Switched() <-chan struct{} { return m.switched }

// Rewinds counts the times that the database has gone back in time since this server joined.
func (m *Membership) Rewinds() int64 { return m.rewinds.Load() }

// Leave ends the heartbeats, and records that the server has stopped.
func (m *Membership) Leave() {
	m.heartbeat.Stop()
	_ = m.store.Leave(context.Background(), m.Server) // If this fails, the last heartbeat runs out.
}
