package redisx

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisLimit bounds a dial, a write and the wait for a reply, unless the URL sets its own.
const redisLimit = 2 * time.Second

// Client talks to one server, a Sentinel group or a Cluster.
type Client struct {
	redis.UniversalClient
	Keys Keys
	// Addr is the first address in the URL, for messages.
	Addr string
}

var errRedisURL = errors.New("want redis://:password@host:6379/0, or the scheme rediss, " +
	"redis+sentinel or redis+cluster, with special characters percent-encoded")

// Open prepares a client, which connects when first used. Its errors never hold the password.
func Open(rawURL, prefix string) (*Client, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Opaque != "" || strings.Contains(u.Path+u.Fragment, "@") {
		return nil, fmt.Errorf("invalid Redis URL: %w", errRedisURL)
	}
	var topology string
	u.Scheme, topology, _ = strings.Cut(u.Scheme, "+")
	client, err := newRedisClient(topology, u)
	if err != nil {
		return nil, fmt.Errorf("invalid Redis URL: %w", err)
	}
	return &Client{UniversalClient: client, Keys: Keys{Prefix: prefix}, Addr: u.Host}, nil
}

// newRedisClient makes a client that fails fast: the callers know whether a
// command is safe to send again, and go-redis does not.
func newRedisClient(topology string, u *url.URL) (redis.UniversalClient, error) {
	if u.Scheme != "redis" && u.Scheme != "rediss" && u.Scheme != "unix" {
		return nil, errRedisURL
	}
	query := u.Query()
	for _, name := range []string{"dial_timeout", "read_timeout", "write_timeout", "pool_timeout"} {
		if !query.Has(name) {
			query.Set(name, redisLimit.String())
		}
	}
	query.Set("max_retries", "-1")
	u.RawQuery = query.Encode()

	switch topology {
	case "":
		options, err := redis.ParseURL(u.String())
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, options.DialerRetries = true, 1
		return redis.NewClient(options), nil
	case "sentinel":
		options, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, err
		}
		if options.MasterName == "" {
			return nil, errors.New("a Sentinel URL needs ?master_name=")
		}
		options.ContextTimeoutEnabled, options.DialerRetries = true, 1
		return redis.NewFailoverClient(options), nil
	case "cluster":
		options, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, options.DialerRetries = true, 1
		return redis.NewClusterClient(options), nil
	default:
		return nil, errRedisURL
	}
}

// WithPrefix returns a client on the same connections whose keys start with prefix.
func (r *Client) WithPrefix(prefix string) *Client {
	return &Client{UniversalClient: r.UniversalClient, Keys: Keys{Prefix: prefix}, Addr: r.Addr}
}

// Probe checks that Redis takes writes. One that is full, or has become a
// replica, still answers PING.
func (r *Client) Probe(ctx context.Context) error {
	if err := r.Set(ctx, r.Keys.probe(), 1, time.Second).Err(); err != nil {
		return fmt.Errorf("cannot use Redis at %s: %w", r.Addr, err)
	}
	return nil
}

// Misconfigured says whether a failed Probe points to a wrong URL, which no waiting will mend.
func Misconfigured(err error) bool {
	return redis.IsAuthError(err) || redis.IsPermissionError(err) ||
		(redis.HasErrorPrefix(err, "MOVED") || redis.HasErrorPrefix(err, "DB index") ||
			redis.HasErrorPrefix(err, "This instance has cluster support disabled") ||
			redis.HasErrorPrefix(err, "unknown command"))
}

// EvictionPolicy is Redis's maxmemory-policy, or empty if it does not say.
func (r *Client) EvictionPolicy(ctx context.Context) string {
	info := redis.NewInfoCmd(ctx, "info", "memory")
	_ = r.Process(ctx, info) // An error leaves the item empty.
	return info.Item("Memory", "maxmemory_policy")
}
