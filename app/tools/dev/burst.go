package dev

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	// The demo page's text repeats the first two numbers.
	burstLikes       = 20_000
	burstConnections = 128
	burstLimit       = time.Minute
)

// burst is how a run of the demo page's hammer stands. Before the first one, it is zero.
type burst struct {
	Running bool     `json:"running"`
	Figures *figures `json:"figures,omitempty"`
	Error   string   `json:"error,omitempty"`
}

type figures struct {
	OK        int64   `json:"ok"`
	Failed    int64   `json:"failed"`
	Unsent    int64   `json:"unsent"`
	PerSecond float64 `json:"per_second"`
	P99       float64 `json:"p99_ms"`
}

// bursts runs one burst at a time. No request owns it, so a reload of the page does not cut it short.
type bursts struct {
	running sync.WaitGroup

	mu      sync.Mutex
	urls    []string
	last    burst
	cancel  context.CancelFunc
	stopped bool
}

func (b *bursts) addServer(serverURL string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.urls = append(b.urls, serverURL)
}

func (b *bursts) latest() burst {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last
}

// start has a crowd of new members like a board through all the servers, unless a burst is under way.
func (b *bursts) start(ctx context.Context, board string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// The servers still take requests after stop, and nothing would wait for a burst that began then.
	if b.last.Running || b.stopped {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, burstLimit)
	b.last, b.cancel = burst{Running: true}, cancel
	plan := hammer.Plan{URLs: b.urls, APIKey: apiKey, Concurrency: burstConnections, Requests: burstLikes, Timeout: burstLimit}
	b.running.Go(func() {
		defer cancel()
		ended := runBurst(ctx, plan, board)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.last = ended
	})
}

// stop ends the burst that is under way, and waits for it.
func (b *bursts) stop() {
	b.mu.Lock()
	b.stopped = true
	if b.cancel != nil {
		b.cancel()
	}
	b.mu.Unlock()
	b.running.Wait()
}

func runBurst(ctx context.Context, plan hammer.Plan, board string) burst {
	script := crowd{path: "/boards/" + url.PathEscape(board) + "/like", name: "crowd-" + rand.Text()[:8] + "-"}
	stats, err := hammer.Drive(ctx, plan, script)
	if err != nil {
		return burst{Error: err.Error()}
	}
	return burst{Figures: &figures{
		OK: stats.OK, Failed: stats.Failed(), Unsent: burstLikes - stats.Sent,
		PerSecond: stats.PerSecond(), P99: hammer.Millis(stats.Percentile(99)),
	}}
}

// crowd is the script of a burst.
type crowd struct{ path, name string }

func (c crowd) Request(n int64) hammer.Request {
	return hammer.Request{Method: http.MethodPut, Path: c.path, Member: c.name + strconv.FormatInt(n, 10)}
}

func (crowd) Reply(int64, int, []byte) {}
