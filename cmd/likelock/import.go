package main

import (
	"context"
	"log/slog"

	"github.com/likelock/likelock/app"
)

type importCommand struct {
	app.Import
}

func (c *importCommand) Run(ctx context.Context, log *slog.Logger) error {
	return onConsole(ctx, log, func(console app.Console) error { return c.Load(ctx, console) })
}
