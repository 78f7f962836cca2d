package live

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	liverepo "github.com/likelock/likelock/repository/live"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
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

// Poller reads the targets that a server's watches name, round after round.
type Poller struct {
	read    model.ReadFunc
	running *background.Group

	mu     sync.RWMutex
	topics map[model.Target]*topic
	// sweep holds every topic, in the order in which the sweep will reach them.
	sweep list.List
	// due has the last round that must read each of these topics. A topic stays
	// here until such a read has succeeded.
	due   map[*topic]uint64
	quota quota
	// round counts the rounds that have begun. They never overlap, so a topic's
	// state only moves forward in time.
	round uint64
}

// topic is a watched target.
type topic struct {
	latest  *Update
	watches map[*Watch]struct{}
	inSweep *list.Element
	// read is the last round that read the target, and joined the last one that
	// had begun when a watch started.
	read, joined uint64
}

func newPoller(read model.ReadFunc) *Poller {
	return &Poller{
		read: read, running: background.NewGroup(),
		topics: map[model.Target]*topic{}, due: map[*topic]uint64{}, quota: quota{callers: map[model.Caller]usage{}},
	}
}

// Start polls with read, and listens to the servers' announcements, until Stop.
func Start(read model.ReadFunc, channel *liverepo.Channel, log *slog.Logger) *Poller {
	p := newPoller(read)
	reads := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "live counts stand still until they can be read again", Recovered: "live counts can be read again",
	}
	p.running.Every(roundPause, func(ctx context.Context) { reads.Report(ctx, p.poll(ctx)) })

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
	return len(p.topics) <= sweepSize
}

// expect has the next round read those of targets that are watched. A round
// that is under way does not count, since it may have read them before the change.
func (p *Poller) expect(targets []model.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, target := range targets {
		if t := p.topics[target]; t != nil {
			p.readUntil(t, p.round+1)
		}
	}
}

func (p *Poller) expectAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.topics {
		p.readUntil(t, p.round+1)
	}
}

func (p *Poller) readUntil(t *topic, round uint64) { p.due[t] = max(p.due[t], round) }

// poll is one round. A kind that cannot be read does not stop the others.
func (p *Poller) poll(ctx context.Context) error {
	var errs []error
	for kind, lookups := range p.begin() {
		for chunk := range slices.Chunk(lookups, readChunk) {
			states, err := p.read(ctx, kind, chunk)
			if err != nil {
				errs = append(errs, err)
				break
			}
			p.publish(kind, chunk, states)
		}
	}
	return errors.Join(errs...)
}

// begin starts a round, and gives what it must read, by kind.
func (p *Poller) begin() map[model.Kind][]model.Lookup {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.round++
	for range min(sweepSize, p.sweep.Len()) {
		t, _ := p.sweep.Front().Value.(*topic)
		p.sweep.MoveToBack(t.inSweep)
		p.readUntil(t, p.round)
	}
	lookups := map[model.Kind][]model.Lookup{}
	for t := range p.due {
		lookups[t.latest.Kind] = append(lookups[t.latest.Kind], model.Lookup{ID: t.latest.ID})
	}
	return lookups
}

// publish records what the round has read, and wakes the watches. It waits for none of them.
func (p *Poller) publish(kind model.Kind, lookups []model.Lookup, states []*model.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, state := range states {
		t := p.topics[model.Target{Kind: kind, ID: lookups[i].ID}]
		if t == nil {
			continue
		}
		changed := !sameCounts(t.latest.State, state)
		if changed {
			t.latest = &Update{Target: t.latest.Target, State: detached(state)}
		}
		// A topic's first read is no sign of a write.
		if changed && t.read > 0 {
			p.readUntil(t, p.round+activeRounds)
		}
		if p.due[t] <= p.round {
			delete(p.due, t)
		}
		// A new watch's own read may have seen a change that was undone before
		// any round saw it, so that watch must compare even if nothing changed here.
		hasNewWatch := t.joined >= t.read
		t.read = p.round
		if changed || hasNewWatch {
			t.wake()
		}
	}
}

func (t *topic) wake() {
	for w := range t.watches {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}
