package dev

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/tools/hammer"
	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/service/model"
)

const (
	tokenLife = 10 * time.Minute

	// The demo page's text repeats the first two numbers.
	burstLikes       = 20_000
	burstConnections = 128
	burstLimit       = time.Minute
)

// demo is the backend of the demo page, which all the servers share.
type demo struct {
	// secret is new for each run, and signs only the page's tokens.
	secret string
	// hammering is held during a burst.
	hammering sync.Mutex

	mu   sync.Mutex
	urls []string
}

func newDemo() *demo { return &demo{secret: rand.Text() + rand.Text()} }

// start is app.Start for a server that has the page. A burst ends early when ctx does.
func (d *demo) start(ctx context.Context, stores app.Stores, config app.Config, log *slog.Logger) (*app.Server, error) {
	config.JWTSecret = slices.Concat(config.JWTSecret, []string{d.secret})
	server, err := app.Start(ctx, stores, config, log, app.WithDemo(handler.Demo{
		Token: func(member string) (string, error) { return d.token(member, config.Access) },
		Hammer: func(request context.Context, board string) (any, error) {
			burst, cancel := context.WithTimeout(request, burstLimit)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return d.hammer(burst, board)
		},
	}))
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.urls = append(d.urls, "http://"+server.Addr())
	return server, nil
}

func (d *demo) token(member string, access app.Access) (string, error) {
	claims := jwt.MapClaims{cmp.Or(access.JWTMemberClaim, "sub"): member, "exp": time.Now().Add(tokenLife).Unix()}
	if access.JWTIssuer != "" {
		claims["iss"] = access.JWTIssuer
	}
	if len(access.JWTAudience) > 0 {
		claims[cmp.Or(access.JWTAudienceClaim, "aud")] = access.JWTAudience[0]
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(d.secret))
}

// hammer has a crowd of new members like a board, through all the servers.
func (d *demo) hammer(ctx context.Context, board string) (any, error) {
	if !d.hammering.TryLock() {
		return nil, model.OverloadedError("the demo sends one burst at a time, and one is under way")
	}
	defer d.hammering.Unlock()

	d.mu.Lock()
	plan := hammer.Plan{URLs: d.urls, APIKey: apiKey, Concurrency: burstConnections, Requests: burstLikes, Timeout: burstLimit}
	d.mu.Unlock()
	stats, err := hammer.Drive(ctx, plan, crowd{path: "/boards/" + url.PathEscape(board) + "/like", name: "crowd-" + rand.Text()[:8] + "-"})
	if err != nil {
		return nil, err
	}
	return map[string]any{
		"ok": stats.OK, "failed": stats.Failed(), "unsent": burstLikes - stats.Sent,
		"per_second": stats.PerSecond(), "p99_ms": hammer.Millis(stats.Percentile(99)),
	}, nil
}

// crowd is the script of a burst.
type crowd struct{ path, name string }

func (c crowd) Request(n int64) hammer.Request {
	return hammer.Request{Method: http.MethodPut, Path: c.path, Member: c.name + strconv.FormatInt(n, 10)}
}

func (crowd) Reply(int64, int, []byte) {}
