package lock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

// A candidate runs Lead on "k" with a function that works until its context ends.
type candidate struct {
	terms  chan context.Context
	result chan error
	resign context.CancelFunc
}

func campaign(ctx context.Context, locker *lock.Locker, opts ...lock.Option) candidate {
	ctx, cancel := context.WithCancel(ctx)
	c := candidate{terms: make(chan context.Context, 100), result: make(chan error, 1), resign: cancel}
	go func() {
		c.result <- locker.Lead(ctx, "k", func(term context.Context) error {
			c.terms <- term
			<-term.Done()
			return term.Err()
		}, opts...)
	}()
	return c
}

func TestCandidatesLeadInTurnWhateverTheLockersDefaults(t *testing.T) {
	r := newFixture(t)
	defaults := []lock.Option{lock.WithPermits(3), lock.WithWait(0), lock.WithDetachedHold()}
	first := campaign(t.Context(), r.locker(defaults...))
	receive(t, first.terms)
	var others []candidate
	for i := range 2 {
		others = append(others, campaign(t.Context(), r.locker(defaults...)))
		r.awaitQueueLength("k", i+1)
	}

	first.resign()
	require.ErrorIs(t, receive(t, first.result), context.Canceled)
	receive(t, others[0].terms)
	others[1].resign()
	require.ErrorIs(t, receive(t, others[1].result), context.Canceled)
	require.Empty(t, others[1].terms)
}

func TestLeadReturnsTheErrorOfItsFunctionEvenIfThatIsAnotherLocks(t *testing.T) {
	r := newFixture(t)
	for _, want := range []error{nil, errors.New("failed"), fmt.Errorf("inner: %w", lock.ErrLost), lock.ErrUnavailable} {
		ran := false
		require.Equal(t, want, r.locker().Lead(t.Context(), "k", func(context.Context) error {
			require.False(t, ran)
			ran = true
			return want
		}))
		r.awaitEmpty()
	}
	require.ErrorContains(t, r.locker().Lead(t.Context(), "", nil), "key is missing")
}

func TestLeadDoesNotReenterAndEndsWhenTheLockerCloses(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	leader := campaign(t.Context(), locker)
	nested := campaign(receive(t, leader.terms), locker)
	eventually(t, func() bool { return locker.Waiters("k") == 1 })
	locker.Close()
	require.ErrorIs(t, receive(t, leader.result), lock.ErrUnavailable)
	require.Error(t, receive(t, nested.result))
	require.Empty(t, nested.terms)
}
