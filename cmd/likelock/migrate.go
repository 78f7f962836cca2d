package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/likelock/likelock/app"
)

type migrateCommand struct {
	DatabaseURL string `name:"database-url" required:"" placeholder:"URL" help:"PostgreSQL, as postgres://user:password@host:5432/database."`
	// So that one set of flags serves both this command and serve.
	RedisURL string `name:"redis-url" hidden:""`
}

func (c *migrateCommand) Run(ctx context.Context, log *slog.Logger) error {
	applied, err := app.Migrate(ctx, c.DatabaseURL, log)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("the schema is up to date; migrations applied now: %d\n", applied)
	return err
}
