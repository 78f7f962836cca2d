package service

import (
	"context"
	"fmt"
	"sync"

	"github.com/likelock/likelock/repository"
)

const (
	// MaxWatches is the most watches that one server holds.
	MaxWatches = 10_000
	// MaxWatched is the most different targets that they may name together.
	MaxWatched = 100_000
)

// Update is a target as one read found it. Every watch of the target shares it.
type Update struct {
	repository.Target
	// State is nil if the target does not exist. It is nobody's: Liked is false.
	State *repository.State

	encodeOnce sync.Once
	encoded    []byte
}

// Encoded is what encode made of u for the first watch that asked.
func (u *Update) Encoded(encode func(*Update) []byte) []byte {
	u.encodeOnce.Do(func() { u.encoded = encode(u) })
	return u.encoded
}

// sameCounts ignores the version, which a flush changes and no reader sees.
func sameCounts(a, b *repository.State) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Likes == b.Likes && a.Views == b.Views && a.Parent == b.Parent
}

// Watch follows some targets for one reader. Nothing queues up for it: whenever
// the reader is ready, it takes the latest counts.
type Watch struct {
	watcher *watcher
	changed chan struct{}
	topics  []*topic
	// taken is the state of each topic that the reader has last had.
	taken []*repository.State
	// since is the last round that began before the watch's own read ended. What
	// that round finds may be the older, so the watch takes only from later ones.
	since uint64
}

// Watch starts to follow the targets with these ids, which are by kind. It also
// gives the present counts of those that exist. The caller must close the watch.
func (s *Service) Watch(ctx context.Context, ids [2][]string) (*Watch, []*Update, error) {
	var (
		w       = &Watch{watcher: &s.watcher, changed: make(chan struct{}, 1)}
		targets []repository.Target
		present []*Update
		seen    = map[repository.Target]bool{}
	)
	for _, kind := range repository.Kinds() {
		if len(ids[kind]) == 0 {
			continue
		}
		states, err := s.readWhole(ctx, kind, lookupsOf(ids[kind], ""))
		if err != nil {
			return nil, nil, err
		}
		for i, state := range states {
			target := repository.Target{Kind: kind, ID: ids[kind][i]}
			if seen[target] {
				continue
			}
			seen[target] = true
			targets, w.taken = append(targets, target), append(w.taken, state)
			if state != nil {
				present = append(present, &Update{Target: target, State: state})
			}
		}
	}
	if err := w.join(targets); err != nil {
		return nil, nil, err
	}
	return w, present, nil
}

func (w *Watch) join(targets []repository.Target) error {
	all := w.watcher
	all.mu.Lock()
	defer all.mu.Unlock()

	if all.watches >= MaxWatches {
		return OverloadedError(fmt.Sprintf("this server has its limit of %d event streams", MaxWatches))
	}
	watched := len(all.topics)
	for _, target := range targets {
		if all.topics[target] == nil {
			watched++
		}
	}
	if watched > MaxWatched {
		return OverloadedError(fmt.Sprintf("the event streams of one server may name at most %d different targets", MaxWatched))
	}

	if all.watches == 0 {
		all.topics = map[repository.Target]*topic{}
	}
	all.watches++
	w.since = all.round
	for _, target := range targets {
		t := all.topics[target]
		if t == nil {
			t = &topic{latest: &Update{Target: target}, watches: map[*Watch]struct{}{}}
			all.topics[target] = t
		}
		t.watches[w], t.joined = struct{}{}, all.round
		w.topics = append(w.topics, t)
	}
	return nil
}

// Changed receives when Take may have something.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Take gives the targets that differ from what the reader has last had.
func (w *Watch) Take() (updates []*Update) {
	w.watcher.mu.RLock()
	defer w.watcher.mu.RUnlock()
	for i, t := range w.topics {
		if t.read > w.since && !sameCounts(t.latest.State, w.taken[i]) {
			w.taken[i] = t.latest.State
			updates = append(updates, t.latest)
		}
	}
	return updates
}

// Close ends the watch. A target that nobody else watches is no longer read.
func (w *Watch) Close() {
	all := w.watcher
	all.mu.Lock()
	defer all.mu.Unlock()
	all.watches--
	for _, t := range w.topics {
		if delete(t.watches, w); len(t.watches) == 0 {
			delete(all.topics, t.latest.Target)
		}
	}
}
