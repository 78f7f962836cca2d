package relay

import (
	"cmp"
	"errors"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
)

const (
	// followFor is how long after an invitation a server sends writes. It is short, because what
	// is sent to a holder that has just died gets no answer.
	followFor = 100 * time.Millisecond
	// invitationLife is how long after an invitation the writes that were sent on it may enter a batch.
	// After that the holder declines them, and they wait on their own server, where they can be dropped.
	invitationLife = time.Second
	// holderFor is how long after it last had the lock a server counts as the holder. That is enough
	// for some others to have a turn.
	holderFor = 500 * time.Millisecond
	// rememberFor is how long a contested target is remembered without a write, and maxRemembered
	// is the number of targets beyond which none is.
	rememberFor   = time.Second
	maxRemembered = 20_000
)

// ErrOffered ends the wait for a lock whose holder has offered to commit the write.
var ErrOffered = errors.New("the lock's holder takes the write")

// rank orders the servers that are busy with a target. The lowest is the one to follow.
type rank struct {
	// since is when the server became busy with it, in Unix microseconds.
	since  int64
	server string
}

func (a rank) before(b rank) bool {
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.server, b.server)) < 0
}

// target is what a server knows of one lock. The relay's mutex guards it.
type target struct {
	key  string
	rank rank
	// contenders counts the runs of writes that want the lock, with those of other servers.
	contenders int
	// heldAt is when a write last went ahead here, and contestedAt when another server last had a part in it.
	heldAt, contestedAt time.Time
	// dismiss ends this server's waits for the lock. It is nil until one was refused.
	dismiss func(error)

	// holder is the server that this one follows, until followUntil. invitation is that server's
	// clock when it last invited writes.
	holder      rank
	followUntil time.Time
	invitation  time.Duration
}

func (t *target) following(now time.Time) bool { return now.Before(t.followUntil) }

func (t *target) invitedBy(m *message, now time.Time) {
	t.invitation, t.followUntil, t.contestedAt = m.Clock, now.Add(followFor), now
}

// holds says whether this server should commit others' writes to t.
func (r *Relay) holds(t *target, now time.Time) bool {
	return now.Sub(t.heldAt) < holderFor && !t.following(now) && r.listening && !r.stopping && now.After(r.unfitUntil)
}

// ask is called when Redis refuses this server a lock. It asks who will take the writes.
func (r *Relay) ask(key string, dismiss func(error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.targets[key]; t != nil && r.listening {
		t.dismiss, t.contestedAt = dismiss, time.Now()
		r.outbox.add(redisstore.AllServers, 1, func(m *message) { m.Asks = append(m.Asks, claim{Key: key, Since: t.rank.since}) })
	}
}

// offer answers an ask, if this server is the one to follow.
func (r *Relay) offer(from *message, ask claim) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, now := r.targets[ask.Key], time.Now()
	if t == nil || t.contenders == 0 {
		return
	}
	if t.contestedAt = now; r.holds(t, now) && t.rank.before(rank{ask.Since, from.From}) {
		r.invitedAt = now
		r.outbox.add(from.From, 1, func(m *message) { m.Offers = append(m.Offers, claim{Key: t.key, Since: t.rank.since}) })
	}
}

// follow accepts an offer, unless this server already follows a holder of lower rank,
// and moves the waiting writes out of the lock's queue.
func (r *Relay) follow(from *message, offer claim) {
	var dismiss func(error)
	r.mu.Lock()
	t, holder, now := r.targets[offer.Key], rank{offer.Since, from.From}, time.Now()
	if t != nil && holder.before(t.rank) && (!t.following(now) || !t.holder.before(holder)) {
		t.holder, dismiss = holder, t.dismiss
		t.invitedBy(from, now)
	}
	r.mu.Unlock()
	if dismiss != nil {
		dismiss(ErrOffered)
	}
}

// forgetIfIdle drops a target that has no writes, unless it has lately been contested. The rank
// of such a one must outlast the gaps between its batches, or the holder would keep changing.
func (r *Relay) forgetIfIdle(t *target, now time.Time) {
	if t.contenders == 0 && (now.Sub(t.contestedAt) > rememberFor || len(r.targets) > maxRemembered) {
		delete(r.targets, t.key)
	}
}

func (r *Relay) forgetIdle(now time.Time) {
	for _, t := range r.targets {
		r.forgetIfIdle(t, now)
	}
}
