package dev

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/handler"
)

const tokenLife = 10 * time.Minute

// demo is the backend of the demo page, which all the servers share.
type demo struct {
	// secret is new for each run, and signs only the page's tokens.
	secret string
	bursts *bursts
}

func newDemo() *demo { return &demo{secret: rand.Text() + rand.Text(), bursts: new(bursts)} }

// start is app.Start for a server that has the page.
func (d *demo) start(ctx context.Context, stores app.Stores, config app.Config, log *slog.Logger) (*app.Server, error) {
	config.JWTSecret = slices.Concat(config.JWTSecret, []string{d.secret})
	server, err := app.Start(ctx, stores, config, log, app.WithDemo(handler.Demo{
		Token:  func(member string) (string, error) { return d.token(member, config.Access) },
		Hammer: func(board string) { d.bursts.start(ctx, board) },
		Burst:  func() any { return d.bursts.latest() },
	}))
	if err != nil {
		return nil, err
	}
	d.bursts.addServer("http://" + server.Addr())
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
