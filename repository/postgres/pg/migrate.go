package pg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/service/model"
)

const (
	// migrationLock is the advisory lock that migrations run under, in every format: "likelock" in ASCII.
	migrationLock = 0x6c696b656c6f636b
	// migrationLimit bounds each statement of a migration, and the wait for another process's.
	migrationLimit = 24 * time.Hour
	// retryPause comes between two tries for a table's lock, and between two looks for old servers.
	retryPause = 500 * time.Millisecond
	// tableLockLimit is how long a step is tried again while it cannot get a table's lock.
	tableLockLimit = 5 * time.Minute
)

// migrationSettings overrides what the role or the database may have set. With that search_path PostgreSQL prints
// every name in full. The memory is for one sort or join at a time.
//
// The last two settings are not in every version or on every system. The check of the connection ends the
// statement of a client that was killed, which would otherwise keep its locks until that statement is done.
const migrationSettings = `
	SET LOCAL search_path = pg_catalog, pg_temp;
	SET LOCAL lock_timeout = 0;
	SET LOCAL row_security = off;
	SET LOCAL jit = off;
	SET LOCAL work_mem = '64MB';
	SET LOCAL maintenance_work_mem = '256MB';
	SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout';
	DO $$ BEGIN
		SET LOCAL client_connection_check_interval = '1s';
	EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN
	END $$`

// Migrate brings the schema up to date, and returns how many migrations that took. Any number of servers may call
// it at once. It is one transaction, so a failure or a kill leaves the database as it was. It fails while servers
// of an earlier format run, or while the Plan has obstacles.
func (db *DB) Migrate(ctx context.Context, log *slog.Logger) (applied int, err error) {
	pool := newPool(db.hosts, 1, migrationLimit, jobLimit)
	defer pool.db.Close()
	began := time.Now()
	var plan Plan
	for {
		isLastTry := time.Since(began) > oldServerWait
		err = pool.TransactInline(ctx, func(ctx context.Context, conn *sqlx.Conn, begin string) (err error) {
			if _, err := conn.ExecContext(ctx, begin+migrationSettings); err != nil {
				return err
			}
			if err := awaitMigrationLock(ctx, conn, log); err != nil {
				return err
			}
			if plan, err = readPlan(ctx, conn); err != nil {
				return err
			}
			return plan.apply(ctx, conn, log)
		})
		if !errors.As(err, new(oldServersError)) || isLastTry {
			break
		}
		time.Sleep(retryPause)
	}
	if err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	if len(plan.Steps) > 0 && !plan.isNew {
		log.Info("migrated", "format", migrations.Format, "took", time.Since(began).Round(time.Millisecond))
	}
	return len(plan.versions), nil
}

// awaitMigrationLock takes a lock of the transaction, since a pooler would not keep one of the session.
// It explains a wait that is longer than that for another server's look at the schema.
func awaitMigrationLock(ctx context.Context, conn *sqlx.Conn, log *slog.Logger) error {
	explain := time.AfterFunc(2*time.Second, func() { log.Info("waiting for another process that is migrating") })
	defer explain.Stop()
	_, err := conn.ExecContext(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d)`, migrationLock))
	return err
}

func (p *Plan) apply(ctx context.Context, conn *sqlx.Conn, log *slog.Logger) error {
	if len(p.Steps) == 0 {
		return nil
	}
	if len(p.Obstacles) > 0 {
		return fmt.Errorf("nothing was changed, because of what stands in the way: %s", strings.Join(p.Obstacles, ". Also, "))
	}
	if p.Upgrade {
		// This first check spares running servers the locks of the claim.
		if err := checkNoOldServers(ctx, conn); err != nil {
			return err
		}
	}
	// What an administrator's run creates must belong to the same role as the rest, and get its default privileges.
	if p.owner != "" {
		if _, err := conn.ExecContext(ctx, `SET LOCAL ROLE `+pq.QuoteIdentifier(p.owner)); err != nil {
			return err
		}
	}
	for _, warning := range p.Warnings {
		log.Warn(warning)
	}
	for i, step := range p.Steps {
		if !p.isNew {
			log.Info("migrating", "step", fmt.Sprintf("%d/%d", i+1, len(p.Steps)), "to", step.Name)
		}
		if err := runStep(ctx, conn, step, log); err != nil {
			return fmt.Errorf("nothing was changed, because the step %q failed: %w", step.Name, err)
		}
	}
	_, err := conn.ExecContext(ctx, `
		INSERT INTO likelock.schema_history (version_id, is_applied) SELECT unnest($1::bigint[]), true`, pq.Array(p.versions))
	return err
}

// runStep waits only briefly for a table's lock, because all who use the table queue behind that wait.
// It then gives up the locks that the step has taken, and tries again after a pause in which they go on.
func runStep(ctx context.Context, conn *sqlx.Conn, step migrations.Step, log *slog.Logger) error {
	deadline := time.Now().Add(tableLockLimit)
	for try := 1; ; try++ {
		if _, err := conn.ExecContext(ctx, `SAVEPOINT step; SET LOCAL lock_timeout = '200ms'`); err != nil {
			return err
		}
		err := step.Run(ctx, conn)
		if err == nil {
			_, err = conn.ExecContext(ctx, `RELEASE step`)
			return err
		}
		if pq.As(err) == nil || !errors.Is(classify(err), model.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another transaction, such as a backup's, has been using likelock's tables for %s; "+
				"try again when it has ended: %w", tableLockLimit, err)
		}
		if try == 1 {
			log.Info("waiting for another transaction that uses likelock's tables", "limit", tableLockLimit)
		}
		if _, err := conn.ExecContext(ctx, `ROLLBACK TO step; RELEASE step`); err != nil {
			return err
		}
		time.Sleep(retryPause)
	}
}
