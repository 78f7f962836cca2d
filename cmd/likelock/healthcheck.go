package main

import (
	"context"

	"github.com/likelock/likelock/app"
)

type healthcheckCommand struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"The --listen of the server (${default})."`
}

func (c *healthcheckCommand) Run(ctx context.Context) error { return app.CheckReady(ctx, c.Listen) }
