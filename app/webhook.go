package app

import (
	"context"
	"fmt"
	"io"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/feed"
)

// ResumeWebhook has the servers call the receiver of this name again, after a 410 or during a Retry-After.
func ResumeWebhook(ctx context.Context, stores CommandStores, name string, out io.Writer) error {
	id, err := feed.ParseReceiverName(name)
	if err != nil {
		return UsageError{err}
	}
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		found, err := postgres.NewWebhooks(c.db).EndPause(ctx, id)
		if err != nil {
			return err
		}
		if !found {
			return fmt.Errorf("this database knows no webhook receiver %s", name)
		}
		_, err = fmt.Fprintf(out, "%s gets its changes again, from where it stopped\n", name)
		return err
	})
}
