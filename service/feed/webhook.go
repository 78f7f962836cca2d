package feed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// defaultRetention is that of a feed which a webhook has turned on.
	defaultRetention = 7 * 24 * time.Hour

	renewInterval = time.Second
	// Others take over a sender that has not renewed for lease. It stops by itself a margin earlier.
	lease  = 6 * time.Second
	margin = time.Second
)

// WebhookHooks report on each receiver, by its name, for the metrics. Either all are nil, or none.
type WebhookHooks struct {
	Called func(receiver string, taken bool)
	// Lost counts changes that expired before the receiver had taken them.
	Lost func(receiver string, changes int64)
	// Lag gives how many changes wait, and the age of the oldest.
	Lag func(receiver string, changes int64, seconds float64)
	// Gone says whether the receiver has answered 410, and waits to be resumed.
	Gone func(receiver string, gone bool)
}

// WebhookSender is one server's part in pushing the change feed to the application's URLs.
//
// Each receiver has a cursor in PostgreSQL, and one server at a time sends to it. That
// server calls, and moves the cursor after a 2xx. So a receiver gets every change in
// order and at least once, and one that is slow delays nothing but itself.
type WebhookSender struct {
	store     *postgres.Webhooks
	feed      *Feed
	receivers []*Receiver
	ids       []string
	hooks     WebhookHooks
	log       *slog.Logger
	loop      *background.Group
}

// StartWebhooks turns the feed on, records the receivers that are new, and delivers until Stop.
func StartWebhooks(ctx context.Context, store *postgres.Webhooks, feed *Feed, receivers []*Receiver, hooks WebhookHooks, log *slog.Logger) (*WebhookSender, error) {
	if hooks.Called == nil {
		hooks = WebhookHooks{
			Called: func(string, bool) {}, Lost: func(string, int64) {},
			Lag: func(string, int64, float64) {}, Gone: func(string, bool) {},
		}
	}
	s := &WebhookSender{store: store, feed: feed, receivers: receivers, hooks: hooks, log: log}
	for _, receiver := range receivers {
		s.ids = append(s.ids, receiver.id)
	}
	name, err := s.join(ctx)
	if err != nil {
		return nil, fmt.Errorf("--webhook-url: %w", err)
	}
	failures := &background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: "this server cannot send webhooks", Recovered: "this server can send webhooks again"}
	s.loop = background.NewGroup()
	s.loop.Go(func(ctx context.Context) {
		for {
			if err == nil {
				err = s.serve(ctx, name)
			}
			if failures.Report(ctx, err); !background.Sleep(ctx, renewInterval) {
				return
			}
			name, err = s.join(ctx)
			failures.Report(ctx, err)
		}
	})
	return s, nil
}

// Stop cuts the calls short, and leaves the receivers to the other servers.
func (s *WebhookSender) Stop() { s.loop.Stop() }

// join registers this server as a sender, under a new name.
func (s *WebhookSender) join(ctx context.Context) (name string, err error) {
	if err := s.feed.Require(ctx, defaultRetention); err != nil {
		return "", err
	}
	page, err := s.feed.Read(ctx, Now, 1, 0)
	if err != nil {
		return "", err
	}
	now, err := postgres.ParseCursor(page.Next)
	if err != nil {
		return "", err
	}
	name = rand.Text()
	return name, model.RetryBusy(lease, func() error { return s.store.Join(ctx, name, lease, s.ids, now) })
}

// serve renews the sender's lease, and delivers to each receiver that it can claim, until ctx ends or the lease expires.
func (s *WebhookSender) serve(ctx context.Context, name string) error {
	defer func() { _ = s.store.Leave(context.WithoutCancel(ctx), name) }() // If that fails, the lease expires.
	deliveries := background.NewGroup()
	defer deliveries.Stop()
	// A renewal may hang for longer than the lease, so a timer of its own ends the deliveries.
	expiry := time.AfterFunc(lease-margin, deliveries.Cancel)
	defer expiry.Stop()

	claimed := map[string]bool{}
	for deadline := time.Now().Add(lease - margin); ; {
		asked := time.Now()
		states, err := s.store.Renew(ctx, name, lease, s.ids)
		switch {
		case errors.Is(err, postgres.ErrSenderReplaced), err != nil && time.Now().After(deadline):
			return err
		case err != nil:
			states = nil
		default:
			if deadline = asked.Add(lease - margin); !expiry.Reset(time.Until(deadline)) {
				return postgres.ErrSenderReplaced
			}
		}
		for _, state := range states {
			receiver := s.receivers[slices.Index(s.ids, state.ID)]
			s.hooks.Lag(receiver.Name, state.Behind, state.LagSeconds)
			s.hooks.Gone(receiver.Name, state.Gone)
			if !state.Mine && claimed[state.ID] {
				return postgres.ErrSenderReplaced
			}
			if state.Mine && !claimed[state.ID] {
				claimed[state.ID] = true
				deliveries.Go(s.newDelivery(name, receiver, state.Cursor).run)
			}
		}
		if !background.Sleep(ctx, renewInterval) {
			return nil
		}
	}
}
