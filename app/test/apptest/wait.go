package apptest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience bounds each wait. Only a failing test waits it out, so it is generous.
const Patience = time.Minute

const pollPause = 20 * time.Millisecond

// Await waits until get gives want.
func Await[T any](tb testing.TB, want T, get func() T) {
	tb.Helper()
	require.EventuallyWithT(tb, func(t *assert.CollectT) { assert.Equal(t, want, get()) }, Patience, pollPause)
}

// Until waits until done reports true. what says what that means, for the message of a failure.
func Until(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	require.Eventually(tb, done, Patience, pollPause, "waiting: %s", what)
}
