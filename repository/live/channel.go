// Package live is the Redis channel on which servers name the targets that they have written to.
//
// It is not for other programs to import.
package live

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/model"
)

// publishLimit bounds the sending of one message.
const publishLimit = time.Second

// Channel carries messages of one line for each target: its kind, a tab and its
// id. Neither can hold a control character.
type Channel struct {
	redis *redisx.Client
}

// NewChannel returns the channel of the servers that share the client's prefix.
func NewChannel(client *redisx.Client) *Channel { return &Channel{redis: client} }

// Publish sends targets to the servers that listen at this moment.
func (c *Channel) Publish(ctx context.Context, targets []model.Target) error {
	var message []byte
	for _, target := range targets {
		message = append(append(message, target.Kind...), '\t')
		message = append(append(message, target.ID...), '\n')
	}
	ctx, cancel := context.WithTimeout(ctx, publishLimit)
	defer cancel()
	if err := c.redis.Publish(ctx, c.redis.Keys.Written(), message).Err(); err != nil {
		return fmt.Errorf("publish to %s: %w", c.redis.Keys.Written(), err)
	}
	return nil
}

// Listen calls subscribed once Redis has confirmed the subscription, and then
// receive for each message. It returns when ctx ends or the subscription fails.
func (c *Channel) Listen(ctx context.Context, subscribed func(), receive func([]model.Target)) error {
	return c.redis.Listen(ctx, subscribed, func(message string) { receive(parseTargets(message)) }, c.redis.Keys.Written())
}

func parseTargets(message string) (targets []model.Target) {
	for line := range strings.Lines(message) {
		kind, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		targets = append(targets, model.Target{Kind: model.Kind(kind), ID: id})
	}
	return targets
}
