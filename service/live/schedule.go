package live

import (
	"container/list"

	"github.com/likelock/likelock/service/model"
)

// topic is a watched subject.
type topic struct {
	Subject
	// latest has an update for each of audiences.
	latest   [len(audiences)]*Update
	watches  map[*Watch]struct{}
	schedule *schedule
	inSweep  *list.Element
	// read is the last round that read the target, and joined the last one that
	// had begun when a watch started.
	read, joined uint64
}

// schedule decides which of its topics each round reads. The Poller's mutex guards it.
type schedule struct {
	// sweep holds every topic, in the order in which the sweep will reach them.
	sweep list.List
	// due has the last round that must read each of these topics. A topic stays
	// here until such a read has succeeded.
	due map[*topic]uint64
	// round counts the rounds that have begun. They never overlap, so a topic's
	// state only moves forward in time.
	round uint64
}

func (s *schedule) add(subject Subject) *topic {
	t := &topic{Subject: subject, watches: map[*Watch]struct{}{}, schedule: s}
	for i, audience := range audiences {
		t.latest[i] = &Update{Subject: subject, Audience: audience}
	}
	t.inSweep = s.sweep.PushBack(t)
	return t
}

func (s *schedule) remove(t *topic) {
	delete(s.due, t)
	s.sweep.Remove(t.inSweep)
}

// begin starts a round, and gives the ids that it must read, by kind.
func (s *schedule) begin() map[model.Kind][]string {
	s.round++
	for range min(sweepSize, s.sweep.Len()) {
		t, _ := s.sweep.Front().Value.(*topic)
		s.sweep.MoveToBack(t.inSweep)
		t.readFor(0)
	}
	ids := map[model.Kind][]string{}
	for t := range s.due {
		ids[t.Kind] = append(ids[t.Kind], t.ID)
	}
	return ids
}

// readFor keeps t due until this many rounds after the latest that has begun.
func (t *topic) readFor(rounds uint64) {
	s := t.schedule
	s.due[t] = max(s.due[t], s.round+rounds)
}

// publish records what the present round has read, and wakes the watches. It waits for none of them.
func (t *topic) publish(state *model.Snapshot) {
	s, before := t.schedule, t.latest
	for i, update := range before {
		t.latest[i] = update.next(state)
	}
	// A topic's first read is no sign of a write.
	if t.latest != before && t.read > 0 {
		t.readFor(activeRounds)
	}
	if s.due[t] <= s.round {
		delete(s.due, t)
	}
	// A new watch's own read may have seen a change that was undone before
	// any round saw it, so that watch must compare even if nothing changed here.
	hasNewWatch := t.joined >= t.read
	t.read = s.round
	if t.latest == before && !hasNewWatch {
		return
	}
	for w := range t.watches {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}
