package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/likelock/likelock/app/tools/dev"
)

type devCommand struct{ dev.Config }

func (c *devCommand) Run(ctx context.Context, log *slog.Logger) error {
	c.Serve.Version = buildVersion()
	return dev.Run(ctx, c.Config, os.Stdout, log)
}
