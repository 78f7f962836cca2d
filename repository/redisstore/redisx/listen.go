package redisx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// pingAfter is how long a subscription may be silent before it is tested with
// a PING, and then how long the answer may take.
const pingAfter = 5 * time.Second

// Listen calls subscribed once Redis has confirmed all of channels, and then
// receive for each message. It returns when ctx ends or the subscription fails.
func (r *Client) Listen(ctx context.Context, subscribed func(), receive func(message string), channels ...string) error {
	sub := r.Subscribe(ctx, channels...)
	defer sub.Close()
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })() // Nothing else interrupts ReceiveTimeout.

	for pinged := false; ; {
		event, err := sub.ReceiveTimeout(ctx, pingAfter)
		if pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded); pinged {
			err = sub.Ping(ctx)
		}
		if err != nil {
			return fmt.Errorf("subscribe to %s: %w", strings.Join(channels, " and "), err)
		}
		switch event := event.(type) {
		case *redis.Subscription:
			if event.Count == len(channels) {
				subscribed()
			}
		case *redis.Message:
			receive(event.Payload)
		}
	}
}
