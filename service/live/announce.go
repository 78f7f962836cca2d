package live

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// announcePause is the time between two announcements of one server.
	announcePause = 100 * time.Millisecond
	// maxAnnounced is the most targets in one announcement. The sweep finds any others.
	maxAnnounced = 20_000
)

var errTooManyTargets = fmt.Errorf("%d or more targets were written to between two announcements", maxAnnounced)

// Announcer tells every server's Poller which targets this server has written
// to. A write only adds its target to a set, and never waits for Redis.
type Announcer struct {
	poller   *Poller
	channel  *redisstore.WrittenChannel
	failures background.FailureLog
	running  *background.Group

	mu      sync.Mutex
	written map[model.Target]struct{}
}

// StartAnnouncer announces to this server's poller, and through channel to the others, until Stop.
func StartAnnouncer(poller *Poller, channel *redisstore.WrittenChannel, log *slog.Logger) *Announcer {
	a := &Announcer{
		poller: poller, channel: channel, running: background.NewGroup(), written: map[model.Target]struct{}{},
		failures: background.FailureLog{
			Log: log, Level: slog.LevelWarn,
			Failed: "live counts may lag: writes cannot be announced to other servers", Recovered: "writes are announced again",
		},
	}
	// A stop does not cut an announcement short, which has its own time limit.
	a.running.Every(announcePause, func(ctx context.Context) { a.announce(context.WithoutCancel(ctx)) })
	return a
}

// Stop announces what is left.
func (a *Announcer) Stop() {
	a.running.Stop()
	a.announce(context.Background())
}

// Written notes that target may have changed.
func (a *Announcer) Written(target model.Target) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, noted := a.written[target]; !noted && len(a.written) < maxAnnounced {
		a.written[detached(target)] = struct{}{}
	}
}

func (a *Announcer) announce(ctx context.Context) {
	a.mu.Lock()
	written := a.written
	a.written = map[model.Target]struct{}{}
	a.mu.Unlock()
	if len(written) == 0 {
		return
	}
	targets := slices.Collect(maps.Keys(written))
	a.poller.expect(targets) // This server's own streams do not depend on Redis.
	err := a.channel.Publish(ctx, targets)
	if err == nil && len(targets) == maxAnnounced {
		err = errTooManyTargets
	}
	a.failures.Report(ctx, err)
}
