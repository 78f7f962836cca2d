package lock

import (
	"context"
	"errors"
	"fmt"
)

var errNoTokens = fmt.Errorf("lock: the nodes of a quorum share no counter, so they issue no fencing tokens: %w",
	errors.ErrUnsupported)

// NextToken asks Redis for a fencing token: a number above every one issued before for the
// lock's keys. Send it with each write, and have the store refuse a lower one than it has
// seen. That shuts out a holder that was paused past its lease.
//
// A token is never below Redis's clock in microseconds. So tokens still grow after Redis
// loses its data or fails over, provided that the clock which then takes over is not
// behind the old one by more than the outage lasted.
//
// It waits about a second at most. It fails with [ErrLost] if the lock is no longer held,
// with [ErrUnavailable], and on a quorum of several nodes with [errors.ErrUnsupported].
func (l *Lock) NextToken() (int64, error) {
	token, err := l.tokenAbove(0)
	if err == nil && l.previous != nil {
		// On a Cluster the keys have different counters. A second pass raises each of them to
		// the token, so that every later token for any of the keys is higher.
		_, err = l.tokenAbove(token)
	}
	if err != nil {
		return 0, err
	}
	return token, nil
}

// tokenAbove gets a token for each key in turn, and returns the last. None is below floor or
// below the one before it.
func (l *Lock) tokenAbove(floor int64) (int64, error) {
	for ; l != nil; l = l.previous {
		h := l.hold
		h.queue.shard.mu.Lock()
		err := h.lost
		if l.released {
			err = errReleased
		}
		h.queue.shard.mu.Unlock()
		if err != nil {
			return 0, err
		}
		if floor, err = h.queue.locker.store.token(h.claim, floor); errors.Is(err, ErrLost) {
			h.queue.shard.mu.Lock()
			notify := h.markLost(err)
			h.queue.shard.mu.Unlock()
			reportLost(notify, err)
		}
		if err != nil {
			return 0, err
		}
	}
	return floor, nil
}

// token gets the next value of a counter. Many keys share one counter, so that a lock leaves
// no key of its own behind in Redis.
func (s *store) token(c claim, floor int64) (int64, error) {
	if len(s.nodes) > 1 {
		return 0, errNoTokens
	}
	n, counter := s.nodes[0], s.prefix+tokenKey
	if n.cluster != nil {
		counter += ":" + slotTag(c.key)
	}
	ctx, cancel := context.WithTimeout(context.Background(), tryTimeout)
	defer cancel()
	token := n.ask(ctx, &request{claim: c, verb: "token", amount: floor, counter: counter})
	switch {
	case token.err != nil:
		return 0, unavailable(token.err)
	case token.value == 0:
		return 0, errLostGone
	}
	return token.value, nil
}
