package app

import (
	"context"
	"log/slog"

	indexesrepo "github.com/likelock/likelock/repository/indexes"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/indexes"
)

// Migrate brings the database's schema up to date, and returns how many migrations that took.
// It then builds the indexes that are missing.
func Migrate(ctx context.Context, databaseURL string, log *slog.Logger) (int, error) {
	db, err := pg.Open(ctx, databaseURL, commandLease)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	applied, err := db.Migrate(ctx)
	if err != nil {
		return 0, err
	}
	return applied, indexes.BuildAll(ctx, indexesrepo.New(db), log)
}
