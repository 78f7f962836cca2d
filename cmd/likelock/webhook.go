package main

import (
	"context"
	"os"

	"github.com/likelock/likelock/app"
)

type webhookCommand struct {
	Resume webhookResumeCommand `cmd:"" help:"Call a receiver again that has answered 410."`
}

type webhookResumeCommand struct {
	app.CommandStores
	Receiver string `arg:"" help:"Its name in the log and the metrics, such as example.com/1a2b3c4d."`
}

func (c *webhookResumeCommand) Run(ctx context.Context) error {
	return app.ResumeWebhook(ctx, c.CommandStores, c.Receiver, os.Stdout)
}
