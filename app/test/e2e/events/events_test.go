// Package events_test tests the live counts of /events, on real server processes.
package events_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const events = "/api/v1/events"

// stream reads events, and fails the test if one does not come.
type stream struct {
	t     *testing.T
	lines *bufio.Scanner
	close func() error
}

func follow(t *testing.T, c apptest.Client, query string) stream {
	t.Helper()
	response, err := c.Open(t.Context(), "GET", events+"?"+query, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, 200, response.StatusCode)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	return stream{t, bufio.NewScanner(response.Body), response.Body.Close}
}

// next is an event's name and data, or empty at a clean end.
func (s stream) next() string {
	s.t.Helper()
	var name string
	for s.lines.Scan() {
		switch field, value, _ := strings.Cut(s.lines.Text(), ": "); field {
		case "event":
			name = value
		case "data":
			return name + " " + value
		}
	}
	require.NoError(s.t, s.lines.Err())
	return ""
}

// until reads up to the wanted event, and gives how many that took.
func (s stream) until(want string) (n int) {
	s.t.Helper()
	for got := ""; got != want; n++ {
		got = s.next()
		require.NotEmpty(s.t, got, "the stream ended before %s", want)
	}
	return n
}

func boardEvent(likes, views int) string {
	return fmt.Sprintf(`board {"id":"1","like_count":%d,"view_count":%d}`, likes, views)
}

func TestAStreamGivesThePresentAndThenWhatAnotherServerChanges(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		stores := apptest.NewStores(t)
		one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
		board := one.Create(apptest.Board("1"))
		comment := one.CreateOn(board, apptest.Comment("7"))
		one.Like(board, "ann")

		s := follow(t, two.Client, "board=1&comment=7&board=1&board=later")
		assert.Equal(t, boardEvent(1, 0), s.next())
		assert.Equal(t, `comment {"id":"7","board_id":"1","like_count":0}`, s.next())
		one.Like(comment, "ann")
		assert.Equal(t, `comment {"id":"7","board_id":"1","like_count":1}`, s.next())
		one.Create(apptest.Board("later"))
		assert.Equal(t, `board {"id":"later","like_count":0,"view_count":0}`, s.next())
		one.Delete(comment)
		assert.Equal(t, `deleted {"id":"7","kind":"comment"}`, s.next())

		began := time.Now()
		apptest.Concurrently(500, 20, func(i int) apptest.LikeState { return one.Like(board, strconv.Itoa(i)) })
		one.View(board)
		received := s.until(boardEvent(501, 1))
		assert.LessOrEqual(t, float64(received), 2+4*time.Since(began).Seconds(), "a few events a second")

		assert.Zero(t, two.Stop().Status)
		assert.Empty(t, s.next(), "a stop ends the stream cleanly")
	})
}

func TestTheLastValueArrivesAfterRedisWasAway(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		redis := stacktest.Redis(t)
		stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
		one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
		board := one.Create(apptest.Board("1"))
		s := follow(t, two.Client, "board=1")

		// The second server sleeps through the change, so nothing that is sent then can reach it.
		two.Freeze()
		require.NoError(t, redis.Stop())
		require.NoError(t, redis.Start(t.Context()))
		require.Eventually(t, func() bool { return one.As("ann").Do("PUT", board.Path("/like"), nil).Status == 200 },
			apptest.Patience, 20*time.Millisecond)
		two.Thaw()
		s.until(boardEvent(1, 0))
	})
}

func TestACallerWithoutTheKeyHasTenStreamsThatEndWithItsToken(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--public=reads", "--rate-limit=off")
	for _, caller := range []apptest.Client{server.Bearer(apptest.Token(t, "ann", time.Hour)), server.Anonymous()} {
		var last stream
		for range 10 {
			last = follow(t, caller, "board=1")
		}
		assert.Contains(t, caller.Get(events+"?board=1").Problem(429, "rate_limited").Detail, "10 event streams")
		require.NoError(t, last.close())
		require.Eventually(t, func() bool {
			response, err := caller.Open(t.Context(), "GET", events+"?board=1", nil)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}, apptest.Patience, 20*time.Millisecond)
	}
	for range 11 {
		follow(t, server.Client, "board=1")
	}
	assert.Empty(t, follow(t, server.Bearer(apptest.Token(t, "bob", 4*time.Second)), "board=1").next())

	server.Get(events).Problem(400, "invalid_request")
	assert.Contains(t, server.Get(events+"?board=1"+strings.Repeat("&comment=1", 200)).Problem(400, "invalid_request").Detail, "200")
}
