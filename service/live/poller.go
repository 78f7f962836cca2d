// Package live tells event streams when the counts of their targets change.
//
// It is not for other programs to import.
package live

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// watchPause is the time between two rounds of reads.
	watchPause = 250 * time.Millisecond
	// watchChunk is the most targets in one read.
	watchChunk = 500
)

// Poller reads all the targets that a server's watches name, round after round.
// Writers tell it nothing. So they pay nothing, there is no message to lose, and
// a change shows whoever made it: another server, an import or SQL.
type Poller struct {
	read    model.ReadFunc
	polling *background.Group

	mu      sync.RWMutex
	topics  map[model.Target]*topic
	watches int
	// round counts the rounds that have begun. They never overlap, so a topic's
	// state only moves forward in time.
	round uint64
}

// topic is a watched target.
type topic struct {
	latest  *Update
	watches map[*Watch]struct{}
	// read is the last round that read the target, and joined the last one that
	// had begun when a watch joined.
	read, joined uint64
}

// Start polls with read until Stop.
func Start(read model.ReadFunc, log *slog.Logger) *Poller {
	p := &Poller{read: read, polling: background.NewGroup()}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "live counts stand still until they can be read again", Recovered: "live counts can be read again",
	}
	p.polling.Every(watchPause, func(ctx context.Context) {
		// One kind that cannot be read does not stop the others.
		var errs []error
		for kind, lookups := range p.begin() {
			errs = append(errs, p.readWatched(ctx, kind, lookups))
		}
		failures.Report(ctx, errors.Join(errs...))
	})
	return p
}

// Stop ends the polling.
func (p *Poller) Stop() { p.polling.Stop() }

func (p *Poller) readWatched(ctx context.Context, kind model.Kind, lookups []model.Lookup) error {
	for chunk := range slices.Chunk(lookups, watchChunk) {
		states, err := p.read(ctx, kind, chunk)
		if err != nil {
			return err
		}
		p.publish(kind, chunk, states)
	}
	return nil
}

// begin starts a round, and gives what it must read, by kind.
func (p *Poller) begin() map[model.Kind][]model.Lookup {
	lookups := map[model.Kind][]model.Lookup{}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.round++
	for target := range p.topics {
		lookups[target.Kind] = append(lookups[target.Kind], model.Lookup{ID: target.ID})
	}
	return lookups
}

// publish records what the round has read, and wakes the watches. It waits for none of them.
func (p *Poller) publish(kind model.Kind, lookups []model.Lookup, states []*model.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, state := range states {
		target := model.Target{Kind: kind, ID: lookups[i].ID}
		t := p.topics[target]
		if t == nil {
			continue
		}
		changed := !sameCounts(t.latest.State, state)
		if changed {
			t.latest = &Update{Target: target, State: state}
		}
		// A newcomer's own read may have caught a change that is undone by now,
		// and that no round ever saw.
		newcomers := t.joined >= t.read
		t.read = p.round
		if changed || newcomers {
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
