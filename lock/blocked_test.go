package lock_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestDismissEndsOnlyTheWaitsThatHaveABlockedHandler(t *testing.T) {
	r := newFixture(t)
	blocked := make(chan func(error), 1)
	handler := lock.WithBlockedHandler(func(key string, dismiss func(error)) {
		assert.Equal(t, "k", key)
		select {
		case blocked <- dismiss:
		default:
		}
	})
	held := take(t, r.locker(lock.WithPrefix("p:")), "k", handler)
	require.Empty(t, blocked, "the lock was free")

	waiting, failed := r.locker(lock.WithPrefix("p:")), make(chan error, 1)
	go func() {
		_, err := waiting.Acquire(t.Context(), "k", handler)
		failed <- err
	}()
	dismiss := receive(t, blocked)
	patient := make(pending, 1)
	go func() {
		held, err := waiting.Acquire(t.Context(), "k")
		patient <- outcome{held, err}
	}()
	eventually(t, func() bool { return waiting.Waiters("p:k") == 2 })

	errElsewhere := errors.New("done elsewhere")
	dismiss(errElsewhere)
	require.ErrorIs(t, receive(t, failed), errElsewhere)
	require.NoError(t, held.Release())
	require.NoError(t, patient.granted(t).Release())
	dismiss(errElsewhere) // Nobody waits any more.
	r.awaitEmpty()
}
