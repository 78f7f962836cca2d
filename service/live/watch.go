package live

import (
	"context"
	"sync"

	"github.com/likelock/likelock/service/model"
)

const (
	// MaxWatches is the most watches that one server holds.
	MaxWatches = 10_000
	// MaxWatched is the most different targets that they may name together.
	MaxWatched = 100_000
)

// Update is a target as one read found it. Every watch of the target shares it.
type Update struct {
	model.Target
	// State is nil if the target does not exist. Its Liked is always false,
	// because all watches share this value.
	State *model.State

	encodeOnce sync.Once
	encoded    []byte
}

// Encoded calls encode for the first watch that asks, and gives the others the same bytes.
func (u *Update) Encoded(encode func(*Update) []byte) []byte {
	u.encodeOnce.Do(func() { u.encoded = encode(u) })
	return u.encoded
}

// sameCounts ignores the version, which a flush changes and no reader sees.
func sameCounts(a, b *model.State) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Likes == b.Likes && a.Views == b.Views && a.Parent == b.Parent
}

// Watch follows some targets for one reader. Nothing queues up for it: whenever
// the reader is ready, it takes the latest counts.
type Watch struct {
	poller  *Poller
	changed chan struct{}
	topics  []*topic
	// taken is the state of each topic that the reader has last had.
	taken []*model.State
	// since is the last round that began before the watch's own read ended. What
	// that round finds may be the older, so the watch takes only from later ones.
	since uint64
}

// Watch starts to follow targets. It also gives the present counts of those
// that exist. The caller must close the watch.
func (p *Poller) Watch(ctx context.Context, ids map[model.Kind][]string) (*Watch, []*Update, error) {
	var (
		w       = &Watch{poller: p, changed: make(chan struct{}, 1)}
		targets []model.Target
		present []*Update
		seen    = map[model.Target]bool{}
	)
	for _, kind := range model.Kinds() {
		if len(ids[kind]) == 0 {
			continue
		}
		states, err := p.read(ctx, kind, model.Lookups(ids[kind], ""))
		if err != nil {
			return nil, nil, err
		}
		for i, state := range states {
			target := model.Target{Kind: kind, ID: ids[kind][i]}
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

func (w *Watch) join(targets []model.Target) error {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()

	if p.watches >= MaxWatches {
		return model.Overloadedf("this server has its limit of %d event streams", MaxWatches)
	}
	watched := len(p.topics)
	for _, target := range targets {
		if p.topics[target] == nil {
			watched++
		}
	}
	if watched > MaxWatched {
		return model.Overloadedf("the event streams of one server may name at most %d different targets", MaxWatched)
	}

	if p.watches == 0 {
		p.topics = map[model.Target]*topic{}
	}
	p.watches++
	w.since = p.round
	for _, target := range targets {
		t := p.topics[target]
		if t == nil {
			t = &topic{latest: &Update{Target: target}, watches: map[*Watch]struct{}{}}
			p.topics[target] = t
		}
		t.watches[w], t.joined = struct{}{}, p.round
		w.topics = append(w.topics, t)
	}
	return nil
}

// Changed receives when Take may have something.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Take gives the targets that differ from what the reader has last had.
func (w *Watch) Take() (updates []*Update) {
	w.poller.mu.RLock()
	defer w.poller.mu.RUnlock()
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
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches--
	for _, t := range w.topics {
		if delete(t.watches, w); len(t.watches) == 0 {
			delete(p.topics, t.latest.Target)
		}
	}
}
