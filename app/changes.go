package app

import (
	"context"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/ranking"
)

// Webhooks is the flags that push the change feed to the application.
type Webhooks struct {
	WebhookURL    []string `name:"webhook-url" placeholder:"URL" help:"Where to post every change. It turns the change feed on. Repeatable."`
	WebhookSecret []string `placeholder:"SECRET" help:"Signs the webhooks, as whsec_ and base64. Repeat it to rotate secrets."`
}

// startChanges starts the parts that follow what has been committed: the change feed, its webhooks and the rankings.
func (s *Server) startChanges(ctx context.Context, services *handler.Services, db *pg.DB, lagging pg.Querier, config *Config, monitor monitor) error {
	services.Feed = feed.Start(postgres.NewFeed(db), feed.Config{LockWait: config.LockWait, Stopping: s.done}, s.log)
	s.onStop(services.Feed.Stop)

	rankings := postgres.NewRankings(db, lagging)
	keeper := ranking.StartKeeper(rankings, s.log)
	s.onStop(keeper.Stop)
	if monitor.metrics != nil {
		monitor.metrics.WatchRankings(keeper)
	}
	services.TargetRankings = ranking.NewReader(rankings, services.Kinds)

	receivers, err := feed.ParseReceivers(config.WebhookURL, config.WebhookSecret)
	if err != nil || len(receivers) == 0 {
		return err
	}
	sender, err := feed.StartWebhooks(ctx, postgres.NewWebhooks(db), services.Feed, receivers, monitor.webhooks, s.log)
	if err == nil {
		s.onStop(sender.Stop)
	}
	return err
}
