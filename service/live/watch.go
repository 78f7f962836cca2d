package live

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/likelock/likelock/service/model"
)

// Request asks for a watch.
type Request struct {
	Caller model.Caller
	IDs    map[model.Kind][]string
	// Bytes is the size of the HTTP request, which stays in memory as long as its stream.
	Bytes int
}

// Watch follows some targets for one reader. Nothing queues up for it: whenever
// the reader is ready, it takes the latest counts.
type Watch struct {
	poller  *Poller
	caller  model.Caller
	uses    usage
	changed chan struct{}
	topics  []*topic
	// taken is the state of each topic that the reader has last had.
	taken []*model.State
	// since is the last round that began before the watch's own read ended. What
	// that round finds may be older than that read, so Take uses only later rounds.
	since uint64
}

// Watch starts to follow targets. It also gives the present counts of those
// that exist. The caller must close the watch.
func (p *Poller) Watch(ctx context.Context, request Request) (*Watch, []*Update, error) {
	var targets []model.Target
	seen := map[model.Target]bool{}
	for _, kind := range slices.Sorted(maps.Keys(request.IDs)) {
		for _, id := range request.IDs[kind] {
			if target := (model.Target{Kind: kind, ID: id}); !seen[target] {
				seen[target], targets = true, append(targets, target)
			}
		}
	}
	w := &Watch{
		poller: p, caller: request.Caller.Identity(), changed: make(chan struct{}, 1),
		uses: usage{streams: 1, watchedTargets: len(targets), requestBytes: request.Bytes},
	}
	// Joining comes first, so that a refused request costs the stores nothing.
	if err := w.join(targets); err != nil {
		return nil, nil, err
	}
	present, err := w.readPresent(ctx, targets)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	w.start()
	return w, present, nil
}

func (w *Watch) join(targets []model.Target) error {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()

	adds := w.uses
	for _, target := range targets {
		if p.topics[target] != nil {
			adds[watchedTargets]--
		}
	}
	if err := p.quota.take(w.caller, w.uses, adds); err != nil {
		return err
	}
	w.topics = make([]*topic, len(targets))
	for i, target := range targets {
		t := p.topics[target]
		if t == nil {
			target.ID = strings.Clone(target.ID) // The id is part of a URL, which the topic may outlive.
			t = &topic{latest: &Update{Target: target}, watches: map[*Watch]struct{}{}}
			p.topics[target], t.inSweep = t, p.sweep.PushBack(t)
		}
		t.watches[w], w.topics[i] = struct{}{}, t
	}
	return nil
}

// readPresent reads targets, which are grouped by kind.
func (w *Watch) readPresent(ctx context.Context, targets []model.Target) (present []*Update, err error) {
	w.taken = make([]*model.State, 0, len(targets))
	for len(targets) > 0 {
		var lookups []model.Lookup
		kind := targets[0].Kind
		for ; len(targets) > 0 && targets[0].Kind == kind; targets = targets[1:] {
			lookups = append(lookups, model.Lookup{ID: targets[0].ID})
		}
		states, err := w.poller.read(ctx, kind, lookups)
		if err != nil {
			return nil, err
		}
		for i, state := range states {
			w.taken = append(w.taken, state)
			if state != nil {
				present = append(present, &Update{Target: model.Target{Kind: kind, ID: lookups[i].ID}, State: state})
			}
		}
	}
	return present, nil
}

// start has the next round read the watch's targets, which may have changed since its own read.
func (w *Watch) start() {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	w.since = p.round
	for _, t := range w.topics {
		t.joined = p.round
		p.readUntil(t, p.round+1)
	}
}

// Changed receives when Take may have something.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Take gives the targets that differ from what the reader has last had.
func (w *Watch) Take() (updates []*Update) {
	w.poller.mu.RLock()
	defer w.poller.mu.RUnlock()
	for i, t := range w.topics {
		if t.read <= w.since {
			continue
		}
		if !sameCounts(t.latest.State, w.taken[i]) {
			updates = append(updates, t.latest)
		}
		w.taken[i] = t.latest.State // Even if it is the same, this frees the watch's own copy.
	}
	return updates
}

// Close ends the watch. A target that nobody else watches is not read again.
func (w *Watch) Close() {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	frees := w.uses
	for _, t := range w.topics {
		if delete(t.watches, w); len(t.watches) > 0 {
			frees[watchedTargets]--
			continue
		}
		delete(p.topics, t.latest.Target)
		delete(p.due, t)
		p.sweep.Remove(t.inSweep)
	}
	p.quota.release(w.caller, w.uses, frees)
}
