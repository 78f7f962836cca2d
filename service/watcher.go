package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// watchPause is the time between two rounds of reads.
	watchPause = 250 * time.Millisecond
	// watchChunk is the most targets in one read.
	watchChunk = 500
)

// watcher reads all the targets that a server's watches name, round after
// round. Writers tell it nothing. So they pay nothing, there is no message to
// lose, and a change shows whoever made it: another server, an import or SQL.
type watcher struct {
	mu      sync.RWMutex
	topics  map[repository.Target]*topic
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

func (s *Service) watchForever(ctx context.Context) {
	var failing [2]bool
	every(ctx, watchPause, func() {
		for kind, lookups := range s.watcher.begin() {
			err := s.readWatched(ctx, repository.Kind(kind), lookups)
			if err != nil && !failing[kind] && ctx.Err() == nil {
				s.log.Warn("live counts stand still until they can be read again", "kind", repository.Kind(kind), "error", err)
			}
			failing[kind] = err != nil
		}
	})
}

func (s *Service) readWatched(ctx context.Context, kind repository.Kind, lookups []repository.Lookup) error {
	for chunk := range slices.Chunk(lookups, watchChunk) {
		states, err := s.readWhole(ctx, kind, chunk)
		if err != nil {
			return err
		}
		s.watcher.publish(kind, chunk, states)
	}
	return nil
}

// begin starts a round, and gives what it must read, by kind.
func (all *watcher) begin() (lookups [2][]repository.Lookup) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.round++
	for target := range all.topics {
		lookups[target.Kind] = append(lookups[target.Kind], repository.Lookup{ID: target.ID})
	}
	return lookups
}

// publish records what the round has read, and wakes the watches. It waits for none of them.
func (all *watcher) publish(kind repository.Kind, lookups []repository.Lookup, states []*repository.State) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for i, state := range states {
		target := repository.Target{Kind: kind, ID: lookups[i].ID}
		t := all.topics[target]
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
		t.read = all.round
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
