package main

import (
	"context"
	"log/slog"

	"github.com/likelock/likelock/app"
)

type exportCommand struct {
	app.CommandStores
}

func (c *exportCommand) Run(ctx context.Context, log *slog.Logger) error {
	return onConsole(ctx, log, func(console app.Console) error { return app.Export(ctx, c.CommandStores, console) })
}
