package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/likelock/likelock/app"
)

type migrateCommand struct {
	DatabaseURL string `name:"database-url" required:"" placeholder:"URL" help:"PostgreSQL, as postgres://user:password@host:5432/database."`
	DryRun      bool   `help:"Change nothing. Say what would be done, how much disk that needs, and what stands in its way."`
	// So that one set of flags serves both this command and serve.
	RedisURL string `name:"redis-url" hidden:""`
}

func (c *migrateCommand) Run(ctx context.Context, log *slog.Logger) error {
	if c.DryRun {
		return app.DescribeMigration(ctx, c.DatabaseURL, os.Stdout)
	}
	applied, err := app.Migrate(ctx, c.DatabaseURL, log)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("the schema is up to date; migrations applied now: %d\n", applied)
	return err
}
