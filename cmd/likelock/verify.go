package main

import (
	"context"
	"log/slog"

	"github.com/likelock/likelock/app"
)

type verifyCommand struct {
	Target string `arg:"" optional:"" help:"Check only this target, such as board:15."`
	app.CommandStores
	Repair bool `help:"Set each count that differs to the number of its reactions. Of two reactions of one group, keep the later."`
}

func (c *verifyCommand) Run(ctx context.Context, log *slog.Logger) error {
	return onConsole(ctx, log, func(console app.Console) error { return app.Verify(ctx, c.CommandStores, c.Target, c.Repair, console) })
}
