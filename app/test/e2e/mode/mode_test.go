//go:build slow

// Package mode_test checks switching between durable and buffered mode, with real server processes.
package mode_test

import (
	"net/http"
	"net/http/httptrace"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

var buffered = []string{"--like-mode=buffered", "--view-mode=buffered", "--flush-interval=5m"}

func likeAndView(s *apptest.Server, board apptest.Target, from, to int) {
	for i := from; i < to; i++ {
		s.Like(board, "m"+strconv.Itoa(i))
		s.View(board)
	}
}

func counts(s *apptest.Server, board apptest.Target) [2]int {
	read := s.Read(board)
	return [2]int{read.LikeCount, read.ViewCount}
}

func TestADurableServerSavesWhatAKilledBufferedOneLeft(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t, `save ""`)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	first := apptest.Serve(t, stores, buffered...)
	board := first.Create(apptest.Board("15"))
	comment := first.CreateOn(board, apptest.Comment("7"))
	likeAndView(first, board, 0, 20)
	first.Like(comment, "ann")
	require.NoError(t, stacktest.RedisClient(t, redis).Save(t.Context()).Err())
	first.Kill()
	var flushed int
	require.NoError(t, stores.DB(t).Get(&flushed, `SELECT count(*) FROM likelock.board_likes`))
	require.Zero(t, flushed, "the killed server must leave its likes unflushed")

	second := apptest.Serve(t, stores)
	assert.Equal(t, [2]int{20, 20}, counts(second, board))
	assert.True(t, second.Liked(comment, "ann").Liked)
	second.Unlike(board, "m0")
	second.Like(board, "durable")
	second.Stop()

	// Even a Redis that comes back with the old sets must not be believed.
	redis.Kill()
	require.NoError(t, redis.Start(t.Context()))
	third := apptest.Serve(t, stores, buffered...)
	assert.False(t, third.Liked(board, "m0").Liked)
	assert.False(t, third.Like(board, "durable").Changed)
	assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 21}, third.Like(board, "m0"))
	assert.Equal(t, 21, third.View(board).ViewCount)
}

func TestChangesLostBeforeASwitchDoNotComeBackAfterIt(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t, `save ""`)
	client := stacktest.RedisClient(t, redis)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	first := apptest.Serve(t, stores, buffered...)
	board := first.Create(apptest.Board("15"))
	first.Like(board, "ann")
	require.NoError(t, client.Save(t.Context()).Err())
	require.NoError(t, client.FlushDB(t.Context()).Err())
	first.Stop()

	// The row keeps the version that the snapshot's copy continues.
	second := apptest.Serve(t, stores)
	second.Like(board, "bob")
	second.Stop()
	redis.Kill()
	require.NoError(t, redis.Start(t.Context()))

	third := apptest.Serve(t, stores, buffered...)
	assert.True(t, third.Liked(board, "bob").Liked)
	assert.Equal(t, 1, third.Like(board, "bob").LikeCount)
}

func TestAServerInAnotherModeRefusesToJoinLivingOnes(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	living := apptest.Serve(t, stores, buffered...)

	for flag, cause := range map[string]string{
		"--like-mode=durable":  "other servers are running with --like-mode buffered --view-mode buffered",
		"--redis-prefix=other": `pending under --redis-prefix "likelock"`,
	} {
		result := stores.Command(t, "serve", "--listen=127.0.0.1:0", "--api-key=k", buffered[0], buffered[1], flag)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, cause)
	}
	assert.True(t, living.Like(living.Create(apptest.Board("15")), "ann").Changed)
}

func TestAServerThatSleptThroughASwitchWritesNothingAndExits(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][2][]string{"to durable": {buffered, nil}, "to buffered": {nil, buffered}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stores := apptest.NewStores(t)
			old := apptest.Serve(t, stores, flags[0]...)
			board := old.Create(apptest.Board("15"))
			likeAndView(old, board, 0, 3)
			old.Freeze()

			heir := apptest.Serve(t, stores, flags[1]...)
			likeAndView(heir, board, 3, 5)
			// The like is in the server's socket before it wakes.
			thawOnceSent := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
				WroteRequest: func(httptrace.WroteRequestInfo) { old.Thaw() },
			})
			late := old.As("late").DoContext(thawOnceSent, "PUT", board.Path("/like"), nil)
			assert.NotEqual(t, http.StatusOK, late.Status)

			result := old.Wait()
			assert.Equal(t, 1, result.Status)
			assert.Contains(t, result.Stderr, "mode was switched")
			assert.Equal(t, [2]int{5, 5}, counts(heir, board))
		})
	}
}

func TestBufferedWritesAreRefusedWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	server := apptest.Serve(t, stores, buffered...)
	board := server.Create(apptest.Board("15"))
	likeAndView(server, board, 0, 3)

	require.NoError(t, redis.Stop())
	server.As("ann").Do("PUT", board.Path("/like"), nil).Problem(http.StatusServiceUnavailable, "store_unavailable")
	server.Do("POST", board.Path("/views"), nil).Problem(http.StatusServiceUnavailable, "store_unavailable")
	ready := func(status int) func() bool { return func() bool { return server.Get("/readyz").Status == status } }
	require.Eventually(t, ready(http.StatusServiceUnavailable), apptest.Patience, 20*time.Millisecond)

	require.NoError(t, redis.Start(t.Context()))
	require.Eventually(t, ready(http.StatusOK), apptest.Patience, 20*time.Millisecond)
	assert.Equal(t, 4, server.Like(board, "ann").LikeCount)
}
