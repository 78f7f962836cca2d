package app

import (
	"context"
	"fmt"
	"io"

	webhookrepo "github.com/likelock/likelock/repository/webhook"
	"github.com/likelock/likelock/service/webhook"
)

// ResumeWebhook has the servers call the receiver of this name again, after a 410 or during a Retry-After.
func ResumeWebhook(ctx context.Context, stores CommandStores, name string, out io.Writer) error {
	id, err := webhook.ParseName(name)
	if err != nil {
		return UsageError{err}
	}
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		found, err := webhookrepo.New(c.db).EndPause(ctx, id)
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
