//go:build upgrade

package upgrade

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// The release's lock has its channels outside the prefix, and this code's has them inside.
func TestEachVersionQueuesBehindTheOtherAndIsWoken(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores, client := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: redis.URL()}, stacktest.RedisClient(t, redis)
	flags := []string{"--lock-wait=1m", "--lock-lease=1m"}
	old := apptest.BuildRelease(t).Serve(t, stores, flags...)
	current := apptest.Serve(t, stores, flags...)
	old.Create(board)
	await := func(what string, done func() bool) {
		require.Eventually(t, done, apptest.Patience, 10*time.Millisecond, "waiting until %s", what)
	}

	for round, pair := range [][2]*apptest.Server{{old, current}, {current, old}} {
		// The first server keeps the lock for as long as its write waits for this row.
		row := stores.DB(t).MustBegin()
		row.MustExec(`SELECT FROM likelock.boards FOR UPDATE`)
		first := make(chan int, 1)
		go func() { first <- pair[0].Like(board, member(2*round)).LikeCount }()
		await("the first holds the lock", func() bool { return client.Exists(t.Context(), "likelock:lock:{board:15}").Val() == 1 })
		second := make(chan int, 1)
		go func() { second <- pair[1].Like(board, member(2*round+1)).LikeCount }()
		await("the second is in its queue", func() bool { return len(client.Keys(t.Context(), "likelock:lock:{board:15}:*:queue").Val()) == 1 })

		// The second would poll in the end, so look at where its wake-up is sent.
		wakeUps := client.PSubscribe(t.Context(), "*lock:wake:*")
		_, err := wakeUps.Receive(t.Context())
		require.NoError(t, err)
		require.NoError(t, row.Rollback())
		assert.Equal(t, 2*round+1, <-first)
		assert.Equal(t, 2*round+2, <-second)
		select {
		case message := <-wakeUps.Channel():
			assert.True(t, strings.HasSuffix(message.Payload, " likelock:lock:{board:15}"), message.Payload)
			await("the second listens there", func() bool {
				return slices.Contains(client.PubSubChannels(t.Context(), "*").Val(), message.Channel)
			})
		case <-time.After(apptest.Patience):
			t.Fatal("the holder woke nobody")
		}
		require.NoError(t, wakeUps.Close())
		await("the lock is free", func() bool { return client.Exists(t.Context(), "likelock:lock:{board:15}").Val() == 0 })
	}
}
