package app

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/pg"
)

// commandLease is how long a command that stalls keeps the rows that it has locked.
const commandLease = 3 * time.Second

// Migrate brings the database's schema up to date, and returns how many migrations that took.
func Migrate(ctx context.Context, databaseURL string) (int, error) {
	db, err := pg.Open(ctx, databaseURL, commandLease)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	return db.Migrate(ctx)
}
