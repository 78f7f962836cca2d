package main

import (
	"context"
	"log/slog"

	"github.com/likelock/likelock/app"
)

type serveCommand struct {
	app.Stores
	app.Config
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	c.Version = buildVersion()
	server, err := app.Start(ctx, c.Stores, c.Config, log)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		log.Info("stopping")
	case <-server.Done():
	}
	return server.Stop()
}
