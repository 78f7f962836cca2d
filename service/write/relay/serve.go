package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// callID names another server's call.
type callID struct {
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
	// The sender waits for at least invitationLife, and PostgreSQL begins no write after its
	// deadline. So none begins after the sender has given up.
	left := min(c.Wait, c.Invitation+invitationLife-r.clock())
	from, run := m.From, c.writes(now.Add(left))
	t := r.targets[r.lockKey(run[0].Target)]
	if t == nil || !r.holds(t, now) || left <= 0 {
		r.reply(from, answer{ID: c.ID, Declined: true})
		return
	}

	// Invite more only if this write met others here. A lone one is quicker with a lock of its own.
	crowded := t.contenders > 0
	t.contenders++
	t.contestedAt = now
	r.taken[callID{from, c.ID}] = now
	r.serving.Go(func() {
		a := answer{ID: c.ID, Declined: true}
		if r.knowsBans(m.Bans) && r.serve(run) {
			a = newAnswer(c, run)
		}
		Contender{relay: r, target: t}.Leave()

		r.mu.Lock()
		defer r.mu.Unlock()
		if now := time.Now(); crowded && !a.Declined && r.holds(t, now) {
			a.Invites, r.invitedAt = true, now
		}
		delete(r.taken, callID{from, c.ID})
		r.reply(from, a)
	})
}

// knowsBans brings this server's bans up to the sender's revision. A member whose ban was just
// lifted there would otherwise still be refused here.
func (r *Relay) knowsBans(revision int64) bool {
	return r.bans.Revision().UnixMicro() >= revision || r.bans.Refresh(context.Background()) == nil
}

// serve has the writer take another server's writes as it does its own. It returns false if it
// has applied none of them, and their own server may fare better.
func (r *Relay) serve(run []*model.Write) bool {
	r.write(run)
	if result := run[0].Result; !result.HadLock {
		if errors.As(result.Err, new(model.OverloadedError)) {
			r.standDown()
		}
		return false
	}
	r.config.Hooks.count(Taken, len(run))
	mayBeApplied := func(w *model.Write) bool { return !model.NotApplied(w.Result.Err) }
	heldUp := func(w *model.Write) bool { return storeFailed(w) || errors.Is(w.Result.Err, model.ErrWaitedTooLong) }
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
