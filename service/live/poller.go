package live

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

const (
	// roundPause is the time between two rounds of reads.
	roundPause = 250 * time.Millisecond
	// readChunk is the most targets in one read.
	readChunk = 500
	// sweepSize is how many targets a round reads although nothing says that they have changed.
	sweepSize = 1000
	// activeRounds is for how many rounds a target is read after it has changed.
	// That keeps a busy target live even if its writes are not announced.
	activeRounds = 20
)

// readFunc gives each of ids, hidden or not, with nil for one that does not exist.
type readFunc func(ctx context.Context, kind model.Kind, ids []string, detailed bool) ([]*model.Snapshot, error)

// Poller reads the targets that a server's watches name, round after round.
type Poller struct {
	read    readFunc
	running *background.Group

	mu     sync.RWMutex
	topics map[Subject]*topic
	// schedules is keyed by Subject.Detailed. Each has rounds of its own, so that a
	// detailed read that waits for PostgreSQL does not hold up the reads of Redis.
	schedules map[bool]*schedule
	quota     quota
}

func newPoller(read readFunc) *Poller {
	return &Poller{
		read: read, running: background.NewGroup(), topics: map[Subject]*topic{}, quota: quota{callers: map[model.Caller]usage{}},
		schedules: map[bool]*schedule{false: {due: map[*topic]uint64{}}, true: {due: map[*topic]uint64{}}},
	}
}

// Start polls with reader, and listens to the servers' announcements, until Stop.
func Start(reader *targets.Service, channel *redisstore.WrittenChannel, log *slog.Logger) *Poller {
	p := newPoller(func(ctx context.Context, kind model.Kind, ids []string, detailed bool) ([]*model.Snapshot, error) {
		needs := kind.Bufferable()
		if detailed {
			needs = model.AllParts
		}
		return reader.Read(ctx, model.Lookups(kind.Targets(ids), "", needs))
	})
	for detailed, events := range map[bool]string{false: "board, comment", true: "target"} {
		reads := &background.FailureLog{
			Log: log.With("events", events), Level: slog.LevelWarn,
			Failed: "live counts stand still until they can be read again", Recovered: "live counts can be read again",
		}
		p.running.Every(roundPause, func(ctx context.Context) { reads.Report(ctx, p.poll(ctx, detailed)) })
	}

	subscriptions := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "live counts may lag: other servers' announcements cannot be received", Recovered: "announcements are received again",
	}
	p.running.Every(roundPause, func(ctx context.Context) {
		if p.sweepReadsAll() {
			return
		}
		subscribed := func() {
			subscriptions.Report(ctx, nil)
			p.expectAll() // Whatever was announced before this moment is lost.
		}
		subscriptions.Report(ctx, channel.Listen(ctx, subscribed, p.expect))
	})
	return p
}

// Stop ends the polling.
func (p *Poller) Stop() { p.running.Stop() }

// sweepReadsAll says whether each round reads every target anyway, so that no announcement is needed.
func (p *Poller) sweepReadsAll() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return max(p.schedules[false].sweep.Len(), p.schedules[true].sweep.Len()) <= sweepSize
}

// expect has the next round read those of targets that are watched. A round
// that is under way does not count, since it may have read them before the change.
func (p *Poller) expect(targets []model.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, target := range targets {
		for _, detailed := range []bool{false, true} {
			if t := p.topics[Subject{target, detailed}]; t != nil {
				t.readFor(1)
			}
		}
	}
}

func (p *Poller) expectAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.topics {
		t.readFor(1)
	}
}

// poll is one round of one schedule. A kind that cannot be read does not stop the others.
func (p *Poller) poll(ctx context.Context, detailed bool) error {
	p.mu.Lock()
	due := p.schedules[detailed].begin()
	p.mu.Unlock()

	var errs []error
	for kind, ids := range due {
		for chunk := range slices.Chunk(ids, readChunk) {
			states, err := p.read(ctx, kind, chunk, detailed)
			if refused, _ := errors.AsType[model.RefusedError](err); refused.Reason == model.KindNotFound {
				// The kind was deleted while it was watched, so it has no targets. It may be created again.
				states, err = make([]*model.Snapshot, len(chunk)), nil
			}
			if err != nil {
				errs = append(errs, err)
				break
			}
			p.publish(kind, chunk, detailed, states)
		}
	}
	return errors.Join(errs...)
}

func (p *Poller) publish(kind model.Kind, ids []string, detailed bool, states []*model.Snapshot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, state := range states {
		if t := p.topics[Subject{model.Target{Kind: kind, ID: ids[i]}, detailed}]; t != nil {
			t.publish(state)
		}
	}
}
