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
	// IDs names boards and comments to follow as their own routes show them.
	IDs map[model.Kind][]string
	// Targets names targets to follow in detail.
	Targets []model.Target
	// Bytes is the size of the HTTP request, which stays in memory as long as its stream.
	Bytes int
}

// subjects lists what r names, without repeats. Those that one read can fetch stand together.
func (r Request) subjects() (subjects []Subject) {
	seen := map[Subject]bool{}
	add := func(ids map[model.Kind][]string, detailed bool) {
		for _, kind := range slices.Sorted(maps.Keys(ids)) {
			for _, id := range ids[kind] {
				if subject := (Subject{model.Target{Kind: kind, ID: id}, detailed}); !seen[subject] {
					seen[subject], subjects = true, append(subjects, subject)
				}
			}
		}
	}
	add(r.IDs, false)
	byKind := map[model.Kind][]string{}
	for _, target := range r.Targets {
		byKind[target.Kind] = append(byKind[target.Kind], target.ID)
	}
	add(byKind, true)
	return subjects
}

// Watch follows some targets for one reader. Nothing queues up for it: whenever
// the reader is ready, it takes the latest counts.
type Watch struct {
	poller  *Poller
	caller  model.Caller
	uses    usage
	changed chan struct{}
	topics  []*topic
	// audience is an index into audiences.
	audience int
	// taken is the state of each topic that the reader has last had.
	taken []*model.Snapshot
	// since has each schedule's last round that began before the watch's own read ended.
	// What that round finds may be older than that read, so Take uses only later rounds.
	since map[*schedule]uint64
}

// Watch starts to follow targets. It also gives the present counts of those
// that exist for the caller, who must close the watch.
func (p *Poller) Watch(ctx context.Context, request Request) (*Watch, []*Update, error) {
	subjects := request.subjects()
	w := &Watch{
		poller: p, caller: request.Caller.Identity(), changed: make(chan struct{}, 1),
		uses:     usage{streams: 1, watchedTargets: len(subjects), requestBytes: request.Bytes},
		audience: slices.Index(audiences[:], model.Caller{Backend: request.Caller.Backend}),
	}
	// Joining comes first, so that a refused request costs the stores nothing.
	if err := w.join(subjects); err != nil {
		return nil, nil, err
	}
	present, err := w.readPresent(ctx, subjects)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	w.start()
	return w, present, nil
}

func (w *Watch) join(subjects []Subject) error {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()

	adds := w.uses
	for _, subject := range subjects {
		if p.topics[subject] != nil {
			adds[watchedTargets]--
		}
	}
	if err := p.quota.take(w.caller, w.uses, adds); err != nil {
		return err
	}
	w.topics = make([]*topic, len(subjects))
	for i, subject := range subjects {
		t := p.topics[subject]
		if t == nil {
			subject.Target = detached(subject.Target)
			t = p.schedules[subject.Detailed].add(subject)
			p.topics[subject] = t
		}
		t.watches[w], w.topics[i] = struct{}{}, t
	}
	return nil
}

// detached copies a target that is kept. Its kind and id are part of a URL, which may be long.
func detached(target model.Target) model.Target {
	return model.Target{Kind: model.Kind(strings.Clone(string(target.Kind))), ID: strings.Clone(target.ID)}
}

func (w *Watch) readPresent(ctx context.Context, subjects []Subject) (present []*Update, err error) {
	w.taken = make([]*model.Snapshot, 0, len(subjects))
	for len(subjects) > 0 {
		var ids []string
		for _, subject := range subjects {
			if subject.Kind != subjects[0].Kind || subject.Detailed != subjects[0].Detailed {
				break
			}
			ids = append(ids, subject.ID)
		}
		states, err := w.poller.read(ctx, subjects[0].Kind, ids, subjects[0].Detailed)
		if err != nil {
			return nil, err
		}
		for i, state := range states {
			update := (&Update{Subject: subjects[i], Audience: audiences[w.audience]}).next(state)
			w.taken = append(w.taken, update.State)
			if update.State != nil {
				present = append(present, update)
			}
		}
		subjects = subjects[len(ids):]
	}
	return present, nil
}

// start has the next round read the watch's targets, which may have changed since its own read.
func (w *Watch) start() {
	p := w.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	w.since = map[*schedule]uint64{}
	for _, t := range w.topics {
		w.since[t.schedule], t.joined = t.schedule.round, t.schedule.round
		t.readFor(1)
	}
}

// Changed receives when Take may have something.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Take gives the targets that differ from what the reader has last had.
func (w *Watch) Take() (updates []*Update) {
	w.poller.mu.RLock()
	defer w.poller.mu.RUnlock()
	for i, t := range w.topics {
		if t.read <= w.since[t.schedule] {
			continue
		}
		latest := t.latest[w.audience]
		if !latest.shows(w.taken[i]) {
			updates = append(updates, latest)
		}
		w.taken[i] = latest.State // Even if it is the same, this frees the watch's own copy.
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
		delete(p.topics, t.Subject)
		t.schedule.remove(t)
	}
	p.quota.release(w.caller, w.uses, frees)
}
