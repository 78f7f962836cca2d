package app

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode"

	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
)

// Stores says where PostgreSQL and Redis are.
type Stores struct {
	DatabaseURL string `name:"database-url" required:"" placeholder:"URL" help:"PostgreSQL, as postgres://user:password@host:5432/database."`
	RedisURL    string `name:"redis-url" required:"" placeholder:"URL" help:"Redis, as redis://:password@host:6379/0. Also rediss://, redis+sentinel:// and redis+cluster://."`
}

// Config is the flags of a server, apart from its stores.
type Config struct {
	Listen string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address of the API (${default})."`
	APIKey []string `name:"api-key" placeholder:"KEY" help:"Key of the application's backend. Repeat it to rotate keys."`
	HTTP
	Access
	Monitoring
	Replica
	Webhooks

	LockWait     time.Duration `default:"5s" help:"How long a write waits for its target before it gets 503."`
	LockLease    time.Duration `default:"3s" help:"How long a dead or stalled server keeps its locks."`
	RedisPrefix  string        `default:"likelock" help:"Start of every Redis key and channel."`
	WithoutRedis string        `default:"continue" enum:"continue,refuse" help:"What durable writes do while Redis is unreachable: continue or refuse."`
	AutoCreate   bool          `help:"Let a reaction or view from an API-key caller create its target."`

	LikeMode      string        `default:"durable" enum:"durable,buffered" help:"Where likes are counted: durable (PostgreSQL) or buffered (Redis, then flushed)."`
	ViewMode      string        `default:"durable" enum:"durable,buffered" help:"The same for views."`
	FlushInterval time.Duration `default:"1s" help:"How often buffered counts and searches are written to PostgreSQL."`
	IdleExpiry    time.Duration `default:"10m" help:"How long a buffered target stays in Redis without a change."`

	ViewWindow   Window `default:"off" placeholder:"DURATION" help:"Count a member's views of a target once in this time (${default}). Callers without the API key are held to 1h where it is off."`
	SearchWindow Window `default:"off" placeholder:"DURATION" help:"The same for a member's searches for a keyword (${default})."`

	SearchMinMembers int `default:"5" placeholder:"N" help:"Show a keyword to callers without the API key only once this many members or addresses have searched for it (${default}; 1 is no floor)."`
	Retention
}

// UsageError is a mistake in the flags, as opposed to a failure of the work.
type UsageError struct{ error }

// check finds what the flags' types cannot.
func (c *Config) check() error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("--listen must be host:port, not %q", c.Listen)
	}
	if err := c.checkHTTP(); err != nil {
		return err
	}
	if err := c.checkMonitoring(); err != nil {
		return err
	}
	if _, err := c.parseStandby(); err != nil {
		return err
	}
	if err := c.checkRetention(); err != nil {
		return err
	}
	if _, err := c.parseAccess(); err != nil {
		return err
	}
	if _, err := feed.ParseReceivers(c.WebhookURL, c.WebhookSecret); err != nil {
		return err
	}
	if len(c.APIKey) == 0 && !c.acceptsTokens() && !c.takesGuests() {
		return errors.New("no credential is set, so nobody could call this server: give --api-key, --jwt-secret, --jwks-url or --guests")
	}
	for _, key := range c.APIKey {
		if key == "" || strings.ContainsFunc(key, unicode.IsSpace) {
			return errors.New("--api-key may not be empty or hold a space")
		}
	}
	if c.SearchMinMembers < 1 || c.SearchMinMembers > search.MaxFloor {
		return fmt.Errorf("--search-min-members must be from 1 to %d, not %d", search.MaxFloor, c.SearchMinMembers)
	}
	if err := checkRedisPrefix(c.RedisPrefix); err != nil {
		return err
	}
	for _, d := range []struct {
		flag               string
		value, least, most time.Duration
	}{
		{"lock-wait", c.LockWait, time.Millisecond, 10 * time.Minute},
		{"lock-lease", c.LockLease, 100 * time.Millisecond, 10 * time.Minute},
		{"flush-interval", c.FlushInterval, 10 * time.Millisecond, 24 * time.Hour},
		{"idle-expiry", c.IdleExpiry, 100 * time.Millisecond, 365 * 24 * time.Hour},
	} {
		if d.value < d.least || d.value > d.most {
			return fmt.Errorf("--%s must be from %s to %s, not %s", d.flag, d.least, d.most, d.value)
		}
	}
	return nil
}

func checkRedisPrefix(prefix string) error {
	// Braces would choose the Cluster slot of every key.
	if prefix == "" || strings.ContainsAny(prefix, "{}") {
		return fmt.Errorf("--redis-prefix may not be empty or hold braces: %q", prefix)
	}
	return nil
}

func (c *Config) mode() model.Mode {
	return model.Mode{LikesBuffered: c.LikeMode == "buffered", ViewsBuffered: c.ViewMode == "buffered"}
}

func (c *Config) needsRedis() bool { return c.WithoutRedis == "refuse" }

func (c *Config) redisNeed() limit.Need {
	switch {
	case c.mode().Buffered():
		return limit.Buffering
	case c.needsRedis():
		return limit.Reachable
	default:
		return limit.Optional
	}
}
