package redisstore

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// announceLimit bounds the sending of one message.
const announceLimit = time.Second

// WrittenChannel is where servers name the targets that they have written to. A message has one
// line for each target: its kind, a tab and its id. Neither can hold a control character.
type WrittenChannel struct {
	redis *redisx.Client
}

// NewWrittenChannel returns the channel of the servers that share the client's prefix.
func NewWrittenChannel(client *redisx.Client) *WrittenChannel { return &WrittenChannel{redis: client} }

// Publish sends targets to the servers that listen at this moment.
func (c *WrittenChannel) Publish(ctx context.Context, targets []model.Target) error {
	var message []byte
	for _, target := range targets {
		message = append(append(message, target.Kind...), '\t')
		message = append(append(message, target.ID...), '\n')
	}
	ctx, cancel := context.WithTimeout(ctx, announceLimit)
	defer cancel()
	if err := c.redis.Publish(ctx, c.redis.Keys.Written(), message).Err(); err != nil {
		return fmt.Errorf("publish to %s: %w", c.redis.Keys.Written(), err)
	}
	return nil
}

// Listen calls subscribed once Redis has confirmed the subscription, and then
// receive for each message. It returns when ctx ends or the subscription fails.
func (c *WrittenChannel) Listen(ctx context.Context, subscribed func(), receive func([]model.Target)) error {
	return c.redis.Listen(ctx, subscribed, func(message string) { receive(parseTargets(message)) }, c.redis.Keys.Written())
}

func parseTargets(message string) (targets []model.Target) {
	for line := range strings.Lines(message) {
		kind, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		targets = append(targets, model.Target{Kind: model.Kind(kind), ID: id})
	}
	return targets
}
