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

// Migrate brings the schema up to date, and returns how many migrations that took. Any number of
// servers may call it at once. While servers of an earlier format run, it fails and changes nothing.
func (db *DB) Migrate(ctx context.Context) (applied int, err error) {
	refuseAfter := time.Now().Add(oldServerWait)
	// goose's own lock belongs to a session, which a pooler does not keep, and
	// would not cover the schema that goose's table lives in.
	err = model.RetryBusy(migrationLimit, func() error {
		err := db.Exclusively(ctx, migrationLock, migrationLimit, func(db *sqlx.DB) (err error) {
			applied, err = migrate(ctx, db)
			return err
		})
		if errors.As(err, new(oldServersError)) && time.Now().Before(refuseAfter) {
			err = model.ErrBusy
		}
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

func migrate(ctx context.Context, db *sqlx.DB) (applied int, err error) {
	if err := retryTableLock(func() error { return claimFormat(ctx, db) }); err != nil {
		return 0, err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db.DB, migrations.Files,
		goose.WithGoMigrations(migrations.InGo()...),
		goose.WithTableName("likelock.schema_history"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return 0, err
	}
	for ; ; applied++ {
		err := retryTableLock(func() error {
			_, err := provider.UpByOne(ctx)
			return err
		})
		if errors.Is(err, goose.ErrNoNextVersion) {
			return applied, retryTableLock(func() error { return define(ctx, db) })
		}
		if err != nil {
			return applied, err
		}
	}
}

// define replaces the functions and views, unless the database has this release's already.
func define(ctx context.Context, db *sqlx.DB) error {
	statements, checksum := migrations.Definitions()
	var current bool
	if err := db.GetContext(ctx, &current, `SELECT definitions = $1 FROM likelock.format`, checksum); err != nil || current {
		return err
	}
	// Statements that are sent together are one transaction.
	_, err := db.ExecContext(ctx, `SET LOCAL lock_timeout = '200ms';`+statements+`UPDATE likelock.format SET definitions = `+pq.QuoteLiteral(checksum))
	return err
}

// retryTableLock runs a step of the migration. One that alters a table in use waits only briefly for
// its lock, because all writes queue behind that wait. It is tried again after a pause in which they go on.
func retryTableLock(step func() error) error {
	for deadline := time.Now().Add(tableLockLimit); ; time.Sleep(tableLockPause) {
		err := step()
		if pq.As(err) == nil || !errors.Is(classify(err), model.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another transaction, such as a backup's, has been using likelock's tables for %s; "+
				"try again when it has ended: %w", tableLockLimit, err)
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
	var format, applied int
	err = db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) (err error) {
		if format, err = readFormat(ctx, conn); err != nil || format != migrations.Format {
			return err
		}
		return conn.GetContext(ctx, &applied, `SELECT count(DISTINCT version_id) FROM likelock.schema_history WHERE version_id > 0`)
	})
	switch known := len(files) + len(migrations.InGo()); {
	case err != nil:
		return err
	case format == noFormat:
		return errors.New("this database has no likelock schema; check --database-url, or run likelock migrate")
	case format > migrations.Format || applied > known:
		return errors.New("the schema is newer than this release; use the servers' release")
	case applied < known:
		return errors.New("the schema is older than this release; use the servers' release, or run likelock migrate")
	}
	return nil
}
