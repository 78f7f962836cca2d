package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// takenCall names another server's call.
type takenCall struct {
	from string
	id   uint64
}

// take starts on another server's call, or declines it. The relay's mutex is held.
func (r *Relay) take(m *message, c *call, now time.Time) {
	if c.Invitation <= r.subscribedAt {
		// A Cluster passes each message to all of its nodes, so the last subscription may have had this
		// call too. To take it could apply it twice, and so could to decline it.
		r.config.Hooks.count(Ignored, len(c.Writes))
		return
	}
	// The sender waits for at least invitationLife, so no write enters a batch after it has given up.
	left := min(c.Wait, c.Invitation+invitationLife-r.clock())
	from, run, writer := m.From, c.requests(now.Add(left)), r.config.Writer
	key, err := writer.LockKey(run[0])
	t := r.targets[key]
	if err != nil || t == nil || !r.holds(t, now) || left <= 0 ||
		slices.ContainsFunc(run, func(request *likes.Request) bool { return !writer.NeedsLock(request) }) {
		r.reply(from, answer{ID: c.ID, Declined: true})
		return
	}
	if r.admission.EnterAll(run[0].Target, len(run)) != nil {
		r.unfitUntil = now.Add(unfitFor)
		r.reply(from, answer{ID: c.ID, Declined: true})
		return
	}
	// Invite more only if this write met others here. A lone one is quicker with a lock of its own.
	crowded := t.turns > 0
	t.turns++
	t.contestedAt = now
	r.taken[takenCall{from, c.ID}] = now

	r.serving.Go(func() {
		a := answer{ID: c.ID, Declined: true}
		turn := Turn{relay: r, target: t}
		if r.knowsBans(m.Bans) && r.serve(&turn, run) {
			a = newAnswer(c, run)
		}
		r.admission.LeaveAll(run[0].Target, len(run))
		turn.End()

		r.mu.Lock()
		defer r.mu.Unlock()
		if now := time.Now(); crowded && !a.Declined && r.holds(t, now) {
			a.Invites, r.invitedAt = true, now
		}
		delete(r.taken, takenCall{from, c.ID})
		r.reply(from, a)
	})
}

// knowsBans brings this server's bans up to the sender's revision. A member whose ban was just
// lifted there would otherwise still be refused here.
func (r *Relay) knowsBans(revision int64) bool {
	return r.config.Bans.Revision().UnixMicro() >= revision || r.config.Bans.Refresh(context.Background()) == nil
}

// serve takes another server's writes through the lock and the writer. It returns false if it
// has applied none of them, and their own server may fare better.
func (r *Relay) serve(turn *Turn, run []*likes.Request) bool {
	ctx, wait := context.Background(), max(0, time.Until(run[0].Deadline))
	held, err := r.config.Locker.Acquire(ctx, turn.LockKey(), r.LockOptions(lock.WithWait(wait))...)
	if err != nil {
		return false // Their own server meets the same obstacle, if it lasts, and reports it.
	}
	r.config.Hooks.count(Taken, len(run))
	turn.Write(ctx, run...)
	_ = held.Release() // The counts do not rest on the lock.

	mayBeApplied := func(request *likes.Request) bool { return !model.NotApplied(request.Result.Err) }
	heldUp := func(request *likes.Request) bool {
		return storeFailed(request) || errors.Is(request.Result.Err, model.ErrWaitedTooLong)
	}
	return !slices.ContainsFunc(run, heldUp) || slices.ContainsFunc(run, mayBeApplied)
}

// reply queues an answer. If the outbox is full, the sender gives the call up in time.
func (r *Relay) reply(to string, a answer) {
	r.outbox.add(to, max(1, len(a.Results)), func(m *message) { m.Answers = append(m.Answers, a) })
}

// reportWork tells the senders of slow calls that this server is still working on them.
func (r *Relay) reportWork(now time.Time) {
	for c, since := range r.taken {
		if now.Sub(since) > tick/2 {
			r.outbox.add(c.from, 1, func(m *message) { m.Working = append(m.Working, c.id) })
		}
	}
}
