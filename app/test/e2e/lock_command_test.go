package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/lock"
)

func TestLockCommandsShowAStuckHolderAndLetTheWaitingLikeThrough(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--lock-wait=1m", "--redis-prefix=shop")
	board := server.Create(apptest.Board("15"))
	command := func(verb string) string {
		result := stores.Command(t, "lock", verb, "board:15", "--redis-prefix=shop")
		require.Zero(t, result.Status, result.Stderr)
		return result.Stdout
	}
	assert.Equal(t, "shop:lock:{board:15} is free\nprocesses waiting: 0\n", command("show"))

	locker := lock.New(stores.Redis(t), lock.WithPrefix("shop:"), lock.WithLease(time.Hour))
	defer locker.Close()
	stuck, err := locker.Acquire(t.Context(), "lock:{board:15}")
	require.NoError(t, err)
	liked := inBackground(func() int { return server.Like(board, "ann").LikeCount })
	require.Eventually(t, func() bool {
		status, err := locker.Inspect(t.Context(), "lock:{board:15}")
		return err == nil && status.Waiting == 1
	}, apptest.Patience, 5*time.Millisecond)

	const holder = ` ".*/\d+/.*", with 5\dm[\d.]+s of its lease left\nprocesses waiting: 1\n$`
	assert.Regexp(t, `^shop:lock:{board:15} is held by`+holder, command("show"))
	assert.Regexp(t, `^shop:lock:{board:15} was taken from`+holder, command("release"))
	assert.Equal(t, 1, <-liked)
	assert.ErrorIs(t, stuck.Release(), lock.ErrLost)

	for cause, args := range map[string][]string{
		"a kind, a colon and an id": {"lock", "release", "15"},
		"--redis-prefix":            {"lock", "show", "board:15", "--redis-prefix="},
	} {
		result := stores.Command(t, args...)
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, cause)
	}
}
