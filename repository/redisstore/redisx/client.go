package redisx

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// redisLimit bounds a dial, a write and the wait for a reply, unless the URL sets its own.
const redisLimit = 2 * time.Second

// Client talks to one server, a Sentinel group or a Cluster.
type Client struct {
	redis.UniversalClient
	Keys Keys
	// Addr is the first address in the URL, for messages.
	Addr string
	// cluster is nil for the other topologies.
	cluster *cluster
	// slots keeps scripts from taking the whole pool of connections. The checks of Redis would
	// otherwise wait behind a flood of requests, and take a busy server for a failed Redis.
	slots chan struct{}
	// clocks has the last clockReading of each node.
	clocks *sync.Map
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
	r := &Client{UniversalClient: client, Keys: Keys{Prefix: prefix}, Addr: u.Host, clocks: new(sync.Map)}
	var poolSize int
	switch client := client.(type) {
	case *redis.ClusterClient:
		r.cluster, poolSize = newCluster(client), client.Options().PoolSize
	case *redis.Client:
		poolSize = client.Options().PoolSize
	}
	r.slots = make(chan struct{}, max(1, poolSize*2/3))
	return r, nil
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

	// go-redis would send CLIENT SETINFO and CLIENT MAINT_NOTIFICATIONS on each new connection.
	// likelock needs neither, and a restricted user would be denied them.
	noMaintenance := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch topology {
	case "":
		options, err := redis.ParseURL(u.String())
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, options.DialerRetries = true, 1
		avoidDeadConnections(options.TLSConfig, options.DialTimeout, &options.Dialer, &options.Protocol, &options.ConnMaxIdleTime)
		options.DisableIdentity, options.MaintNotificationsConfig = true, noMaintenance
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
		avoidDeadConnections(options.TLSConfig, options.DialTimeout, &options.Dialer, &options.Protocol, &options.ConnMaxIdleTime)
		options.DisableIdentity = true
		return redis.NewFailoverClient(options), nil
	case "cluster":
		options, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, options.DialerRetries = true, 1
		avoidDeadConnections(options.TLSConfig, options.DialTimeout, &options.Dialer, &options.Protocol, &options.ConnMaxIdleTime)
		options.DisableIdentity, options.MaintNotificationsConfig = true, noMaintenance
		return redis.NewClusterClient(options), nil
	default:
		return nil, errRedisURL
	}
}

// WithPrefix returns a client on the same connections whose keys start with prefix.
func (r *Client) WithPrefix(prefix string) *Client {
	other := *r
	other.Keys = Keys{Prefix: prefix}
	return &other
}

// IsCluster says whether keys are spread over masters that can fail one by one.
func (r *Client) IsCluster() bool { return r.cluster != nil }

// Close closes the connections, and waits for the client's goroutines.
func (r *Client) Close() error {
	if r.cluster != nil {
		return r.cluster.close()
	}
	return r.UniversalClient.Close()
}
