//go:build slow

package browser_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestCountsDoNotWaitForAStream(t *testing.T) {
	b := newBlog(t)
	b.gate.spoil("GET /events", refuse(http.StatusTooManyRequests, ""))
	b.visitAsAnn()
	b.eventually("the stream's refusal", func() bool { return b.gate.streamsOpened.Load() == 1 && b.gate.streams.Load() == 0 })

	b.api.Like(b.api.Create(apptest.Board("16")), "bob")
	b.eval("add(16)")
	b.shows("[board='16']", "Like, not pressed, 1")
	b.api.Like(post, "bob")
	b.hearts("Like, not pressed, 1", "Like, not pressed, 1")
	assert.EqualValues(t, 1, b.gate.streamsOpened.Load(), "Retry-After was not kept to")
}

func TestScrollingKeepsCountsLiveOnFewStreams(t *testing.T) {
	b := newBlog(t)
	for i := range 300 {
		b.api.Create(apptest.Board("p" + strconv.Itoa(i)))
	}
	// This post is deleted after its lookup, and before the first stream that names it.
	b.gate.spoil("GET /events", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.RawQuery, "p298") {
			b.api.Delete(apptest.Board("p298"))
		}
		b.gate.proxy.ServeHTTP(w, r)
	})
	b.visitAsAnn()

	began := time.Now()
	b.eval(`(async () => {
		window.rows = [];
		for (let i = 0; i < 300; i++) {
			rows.push(add("p" + i));
			rows[i - 30]?.remove();
			if (i % 5 === 4) await new Promise((resolve) => setTimeout(resolve, 100));
		}
	})()`)
	b.await(`[rows[297]?.state, rows[298]?.state, rows[299]?.count]`, "open,missing,0")
	// The pauses are 0.5, 1, 2 and 4 s, and then 5 s each.
	assert.LessOrEqual(t, b.gate.streamsOpened.Load(), 5+int64(time.Since(began)/(5*time.Second)))

	t.Log("with no more lookups, the stream alone brings the changes")
	b.gate.spoil("GET /counts", refuse(http.StatusTooManyRequests, ""))
	b.api.Like(apptest.Board("p299"), "bob")
	b.api.Delete(apptest.Board("p297"))
	b.await(`[rows[297].state, rows[299].count]`, "missing,1")
}

func TestManyWindowsLeaveConnectionsForClicks(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	var windows []page
	var closers []func()
	for i := range int64(6) {
		b.eventually("a stream for each of the first three", func() bool { return b.gate.streams.Load() == min(i+1, 3) })
		window, closeWindow := b.window(b.url)
		window.await(heart, "Like, not pressed, 0")
		windows, closers = append(windows, window), append(closers, closeWindow)
	}
	windows[5].click("[board]")
	windows[5].await("heard", "likechange board 15 like true 1")
	for _, window := range append(windows, b.page) {
		window.await(heart, "Like, pressed, 1")
	}
	assert.EqualValues(t, 3, b.gate.streamsOpened.Load())

	t.Log("a window without a stream follows the counts too, and gets a stream when one is free")
	b.api.Like(post, "bob")
	windows[5].await(heart, "Like, pressed, 2")
	closers[0]()
	b.eventually("the next stream", func() bool { return b.gate.streamsOpened.Load() == 4 && b.gate.streams.Load() == 3 })
}

func TestWithoutLocksOnlyTheWindowWithTheFocusHasAStream(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--cors-origin=*", "--public=reads")
	server.Create(post)
	g := newGate(t, server.URL)
	p := open(t, site(t, g.url, `<like-button board="15"></like-button>
		<script>delete Navigator.prototype.locks; let focused = true; document.hasFocus = () => focused;</script>`, ""))
	streams := func(want int64) {
		assert.Eventually(t, func() bool { return g.streams.Load() == want }, apptest.Patience, 10*time.Millisecond)
	}
	streams(1)
	p.eval(`focused = false, dispatchEvent(new Event("blur"))`)
	streams(0)
	server.Like(post, "bob")
	p.await(heart, "Like, not pressed, 1, disabled")
	assert.Zero(t, g.streams.Load())
	p.eval(`focused = true, dispatchEvent(new Event("focus"))`)
	streams(1)
}

func TestTargetsBeyondTheStreamsStillFollowTheirCounts(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	// Nine such ids fill a request, so these push the post out of the three streams.
	b.eval(`Array.from({ length: 30 }, (_, i) => add("가".repeat(84) + i))`)
	b.eventually("three streams", func() bool { return b.gate.streams.Load() == 3 })
	b.api.Like(post, "bob")
	b.await("post.count", "1")
}
