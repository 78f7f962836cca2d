package pg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/pressly/goose/v3"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/service/model"
)

const (
	// migrationLock is the advisory lock that migrations run under: "likelock" in ASCII.
	migrationLock = 0x6c696b656c6f636b
	// migrationLimit bounds each statement of a migration, and the wait for another server's.
	migrationLimit = time.Hour
	// migrationLockPause comes between two tries for the migrations' lock.
	migrationLockPause = 200 * time.Millisecond
	// A migration that cannot get a table's lock is tried again after tableLockPause, for up to tableLockLimit.
	tableLockPause = 500 * time.Millisecond
	tableLockLimit = 5 * time.Minute
)

// Migrate brings the schema up to date, and returns how many migrations that
// took. Any number of servers may call it at once.
func (db *DB) Migrate(ctx context.Context) (applied int, err error) {
	// goose's own lock belongs to a session, which a pooler does not keep, and
	// would not cover the schema that goose's table lives in.
	err = model.RetryBusy(migrationLimit, func() error {
		err := db.Exclusively(ctx, migrationLock, migrationLimit, func(db *sqlx.DB) (err error) {
			applied, err = migrate(ctx, db)
			return err
		})
		if errors.Is(err, model.ErrBusy) {
			time.Sleep(migrationLockPause)
		}
		return err
	})
	if errors.Is(err, model.ErrWaitedTooLong) {
		err = fmt.Errorf("another process has been migrating for %s", migrationLimit)
	}
	if err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	return applied, nil
}

func migrate(ctx context.Context, db *sqlx.DB) (int, error) {
	// IF NOT EXISTS would need the right to create schemas, even when it does.
	if _, err := db.ExecContext(ctx, `
		DO $$ BEGIN IF to_regnamespace('likelock') IS NULL THEN CREATE SCHEMA likelock; END IF; END $$`); err != nil {
		return 0, err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db.DB, migrations.Files,
		goose.WithTableName("likelock.migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return 0, err
	}
	return up(ctx, provider)
}

// up applies the pending migrations. One that alters a table in use waits only
// briefly for its lock, because all writes queue behind that wait. It is tried
// again after a pause in which they go on.
func up(ctx context.Context, provider *goose.Provider) (applied int, err error) {
	for deadline := time.Now().Add(tableLockLimit); ; {
		_, err := provider.UpByOne(ctx)
		switch {
		case err == nil:
			applied++
		case errors.Is(err, goose.ErrNoNextVersion):
			return applied, nil
		case pq.As(err) == nil || !errors.Is(classify(err), model.ErrBusy):
			return applied, err
		case time.Now().After(deadline):
			return applied, fmt.Errorf("another transaction, such as a backup's, has been using likelock's tables for %s; try again when it has ended: %w", tableLockLimit, err)
		default:
			time.Sleep(tableLockPause)
		}
	}
}

// CheckSchema fails unless the schema is the one that this release migrates to.
// With any other, a backup might leave something out.
func (db *DB) CheckSchema(ctx context.Context) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	applied, err := Select[int64](ctx, db.Reads, `SELECT DISTINCT version_id FROM likelock.migrations WHERE version_id > 0`)
	switch refusal := pq.As(err); {
	case refusal != nil && refusal.Code == "42P01": // undefined_table
		return errors.New("this database has no likelock schema; check --database-url, or run likelock migrate")
	case err != nil:
		return err
	case len(applied) < len(files):
		return errors.New("the schema is older than this release; use the servers' release, or run likelock migrate")
	case len(applied) > len(files):
		return errors.New("the schema is newer than this release; use the servers' release")
	}
	return nil
}
