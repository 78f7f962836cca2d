package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// notTried is the outcome of writes that had no holder to go to. It is not counted.
const notTried Outcome = ""

var errUnanswered = fmt.Errorf("%w: the write was sent to the server that held its target, which has not answered", model.ErrOutcomeUnknown)

// sentCall is a call that awaits its answer. The relay's mutex guards it until done is closed.
type sentCall struct {
	id     uint64
	holder string
	target *target
	writes int
	// published is set when the call may have left. From then on silentTicks counts the ticks with no
	// word of it. A clock would run on while this server is paused, with the answer waiting to be read.
	published   bool
	silentTicks int

	done    chan struct{}
	outcome Outcome
	answer  *answer
}

// send passes run to the holder that this server follows, if there is one. After Answered and
// Unanswered each write has its Result. After any other outcome, none was applied or will be.
//
// Once the writes are on their way it ignores ctx, because they can no longer be dropped.
func (r *Relay) send(ctx context.Context, t *target, run []*model.Write) Outcome {
	r.mu.Lock()
	now := time.Now()
	following := t.following(now)
	r.mu.Unlock()
	wait := run[0].Deadline.Sub(now)
	if !following || wait <= 0 || ctx.Err() != nil || len(run) > maxCallWrites {
		return notTried
	}
	// Without a definition of the kind, the holder sends its own.
	spec := r.kinds.Current().Specs[run[0].Target.Kind]
	c := r.enqueue(t, newCall(run, wait, spec))
	if c == nil {
		return notTried
	}
	<-c.done

	r.config.Hooks.count(c.outcome, len(run))
	switch c.outcome {
	case Answered:
		c.answer.deliver(run, spec)
	case Unanswered:
		for _, write := range run {
			write.Result = model.Result{Err: errUnanswered}
		}
	}
	return c.outcome
}

// enqueue puts a call in the outbox. It returns nil if there is no holder any more, or no way to hear it.
func (r *Relay) enqueue(t *target, body call) *sentCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !t.following(time.Now()) || !r.listening || r.stopping {
		return nil
	}
	r.lastCall++
	c := &sentCall{id: r.lastCall, holder: t.holder.server, target: t, writes: len(body.Writes), done: make(chan struct{})}
	body.ID, body.Invitation, r.sent[c.id] = c.id, t.invitation, c
	if !r.outbox.add(c.holder, c.writes, func(m *message) { m.Calls = append(m.Calls, body) }) {
		r.settle(c, Unsent, nil)
	}
	return c
}

// published takes the result of publishing calls. After an error that leaves it open whether
// they have arrived, they go on waiting for an answer.
func (r *Relay) published(calls []call, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range calls {
		switch c := r.sent[calls[i].ID]; {
		case c == nil: // The answer came first.
		case errors.Is(err, redisstore.ErrNotSent):
			r.settle(c, Unsent, nil)
		default:
			c.published = true
		}
	}
}

// accept takes an answer. One that comes after its call was given up is ignored.
func (r *Relay) accept(from *message, a *answer, now time.Time) {
	switch c := r.sent[a.ID]; {
	case c == nil || c.holder != from.From:
	case a.Declined:
		r.settle(c, Declined, nil)
	case len(a.Results) != c.writes:
		r.settle(c, Unanswered, nil)
	default:
		if a.Invites && c.target.holder.server == c.holder {
			c.target.invitedBy(from, now)
		}
		r.settle(c, Answered, a)
	}
}

// settle ends a call's wait. Unless it was answered, this server stops following its holder.
func (r *Relay) settle(c *sentCall, outcome Outcome, a *answer) {
	if t := c.target; outcome != Answered && t.holder.server == c.holder {
		t.holder, t.followUntil = rank{}, time.Time{}
	}
	delete(r.sent, c.id)
	c.outcome, c.answer = outcome, a
	close(c.done)
}

func (r *Relay) giveUpOnSilence() {
	limit := int(min(max(r.config.LockLease, minSilence), maxSilence) / tick)
	for _, c := range r.sent {
		if !c.published {
			continue
		}
		if c.silentTicks++; c.silentTicks > limit {
			r.settle(c, Unanswered, nil)
		}
	}
}
