package redisstore

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/repository/redisstore/redisx"
)

// AllServers is the address of every server.
const AllServers = "all"

// publishLimit bounds one call of Publish.
const publishLimit = time.Second

// ErrNotSent marks the failure of a message that certainly reached nobody, and never will.
var ErrNotSent = errors.New("not sent")

var errRepeated = errors.New("the connection failed, and the message may not be sent again")

// RelayMessage is some bytes for one server, or for AllServers.
type RelayMessage struct {
	To   string
	Body []byte
	// Err is set by Publish. Unless it is ErrNotSent, the message may have arrived all the same.
	Err error
}

// RelayChannels is where the servers of one Redis prefix pass writes to each other. Redis
// keeps none of it, so no older copy of Redis can bring a write back.
type RelayChannels struct {
	redis *redisx.Client
}

// NewRelayChannels returns the channels under the client's prefix.
func NewRelayChannels(client *redisx.Client) *RelayChannels { return &RelayChannels{redis: client} }

// Listen calls subscribed once server can be reached, and then receive for each message to it or
// to AllServers. It returns when ctx ends or the subscription fails.
func (c *RelayChannels) Listen(ctx context.Context, server string, subscribed func(), receive func(body string)) error {
	return c.redis.Listen(ctx, subscribed, receive, c.redis.Keys.Relay(server), c.redis.Keys.Relay(AllServers))
}

// Publish sends messages in one round trip, each at most once.
//
// It ignores how many subscribers Redis reports. That number leaves out those on other nodes of
// a Cluster and on replicas, so a zero would not prove that nobody got the message.
func (c *RelayChannels) Publish(ctx context.Context, messages []RelayMessage) {
	ctx, cancel := context.WithTimeout(ctx, publishLimit)
	defer cancel()
	bodies, cmds := make([]onceOnly, len(messages)), make([]*redis.IntCmd, len(messages))
	node, err := c.node(ctx)
	if err == nil {
		pipe := node.Pipeline()
		for i, message := range messages {
			bodies[i].body = message.Body
			cmds[i] = pipe.Publish(ctx, c.redis.Keys.Relay(message.To), &bodies[i])
		}
		_, err = pipe.Exec(ctx)
	}
	if err == nil {
		return
	}
	for i := range messages {
		switch channel := c.redis.Keys.Relay(messages[i].To); {
		case !bodies[i].written.Load():
			messages[i].Err = fmt.Errorf("publish to %s: %w: %w", channel, ErrNotSent, err)
		case redis.IsPermissionError(cmds[i].Err()):
			messages[i].Err = fmt.Errorf("publish to %s: %w: %w", channel, ErrNotSent, cmds[i].Err())
		case cmds[i].Err() != nil:
			messages[i].Err = fmt.Errorf("publish to %s: %w", channel, cmds[i].Err())
		}
	}
}

// node is where to publish. On a Cluster that is the master on which the others subscribe.
func (c *RelayChannels) node(ctx context.Context) (redis.Cmdable, error) {
	if cluster, is := c.redis.UniversalClient.(*redis.ClusterClient); is {
		return cluster.MasterForKey(ctx, c.redis.Keys.Relay(AllServers))
	}
	return c.redis.UniversalClient, nil
}

// onceOnly is an argument that go-redis can write to a connection only once, whatever its settings
// for retries. One that it has never written was not sent, whichever step of connecting failed.
type onceOnly struct {
	body    []byte
	written atomic.Bool
}

func (o *onceOnly) MarshalBinary() ([]byte, error) {
	if o.written.Swap(true) {
		return nil, errRepeated
	}
	return o.body, nil
}
