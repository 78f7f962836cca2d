package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/migrations"
)

const (
	// noFormat is the format of a database without likelock's tables.
	noFormat = 0
	// unrecordedFormat stands for formats 1 and 2, which have no table likelock.format.
	unrecordedFormat = 2

	// oldHeartbeatTTL is how long a silent server of an earlier format counts as alive, as it does to its own kind.
	oldHeartbeatTTL = 3 * time.Second
	// oldServerWait is how long Migrate waits for those servers to go. It is longer than
	// oldHeartbeatTTL, so a server that was killed before Migrate began is never the reason for a refusal.
	oldServerWait = 5 * time.Second
)

// oldServersError is the number of servers of an earlier format that are running.
type oldServersError int

func (n oldServersError) Error() string {
	return fmt.Sprintf("servers of an earlier format are running on this database: %d; nothing was changed. "+
		"Stop them all and back up the database, and then run this again to upgrade it to format %d", int(n), migrations.Format)
}

func readFormat(ctx context.Context, db sqlx.QueryerContext) (format int, err error) {
	var has struct{ Format, Migrations bool }
	err = sqlx.GetContext(ctx, db, &has, `
		SELECT to_regclass('likelock.format') IS NOT NULL AS format, to_regclass('likelock.migrations') IS NOT NULL AS migrations`)
	switch {
	case err != nil || (!has.Migrations && !has.Format):
		return noFormat, err
	case !has.Format:
		return unrecordedFormat, nil
	}
	err = sqlx.GetContext(ctx, db, &format, `SELECT format FROM likelock.format`)
	return format, err
}

// claimFormat gives the database to this release's format, before any migration. No server or command of an
// earlier format can start, join or write while the transaction lasts, or after it has committed.
func claimFormat(ctx context.Context, tx migrations.Tx) error {
	if err := closeToOldServers(ctx, tx); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, fmt.Sprintf(recordFormat, migrations.Format))
	return err
}

// closeToOldServers fails with oldServersError if any is running. Otherwise it shuts out those
// that are paused, or in the middle of their start.
func closeToOldServers(ctx context.Context, tx migrations.Tx) error {
	if served, err := hasServers(ctx, tx); err != nil || !served {
		return err
	}
	// The locks are taken in the order in which a joining server takes them. The check under
	// them catches a server that has joined or sent a heartbeat since the caller's.
	if _, err := tx.ExecContext(ctx, `
		SET LOCAL lock_timeout = '3s'; -- An autovacuum gives way only to a wait of over a second.
		SELECT FROM likelock.mode FOR UPDATE;
		LOCK TABLE likelock.servers`); err != nil {
		return err
	}
	if err := checkNoOldServers(ctx, tx); err != nil {
		return err
	}
	// The constraint refuses a server that found the schema in order, and has yet to join. The format's
	// migration replaces it. The new epoch stops a paused server when it wakes, as a switch of mode does.
	// If Redis may hold changes, valid_from stays behind, and the first new server saves them.
	_, err := tx.ExecContext(ctx, blockWriters+`;
		DELETE FROM likelock.servers;
		ALTER TABLE likelock.servers DROP CONSTRAINT IF EXISTS current_format, ADD CONSTRAINT current_format CHECK (false);
		UPDATE likelock.mode SET
			epoch = epoch + step,
			valid_from = CASE WHEN likes_buffered OR views_buffered OR valid_from < epoch THEN valid_from ELSE epoch + step END
		FROM (SELECT 1 + floor(random() * 2 ^ 32)::bigint AS step) AS random_step`)
	return err
}

// blockWriters keeps every table as it is while it is copied. Readers go on.
const blockWriters = `
	DO $$ BEGIN
		EXECUTE (
			SELECT format('LOCK TABLE %s IN EXCLUSIVE MODE', string_agg(oid::regclass::text, ', ')) FROM pg_class
			WHERE relnamespace = 'likelock'::regnamespace AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE'));
	END $$`

func hasServers(ctx context.Context, tx migrations.Tx) (has bool, err error) {
	err = tx.QueryRowContext(ctx, `SELECT to_regclass('likelock.servers') IS NOT NULL`).Scan(&has)
	return has, err
}

func checkNoOldServers(ctx context.Context, tx migrations.Tx) error {
	if served, err := hasServers(ctx, tx); err != nil || !served {
		return err
	}
	var running int
	err := tx.QueryRowContext(ctx, `
		SELECT count(*) FROM likelock.servers WHERE seen_at >= clock_timestamp() - make_interval(secs => $1)`,
		oldHeartbeatTTL.Seconds()).Scan(&running)
	if err == nil && running > 0 {
		return oldServersError(running)
	}
	return err
}

// recordFormat writes down the format, which is its argument.
//
// Formats 1 and 2 do not look at that. Before they touch Redis or any other table, they read the list of
// applied migrations in likelock.migrations. So the list moves, and what stays under its name is a
// notice. They cannot read that as a number, and exit with an error that quotes it.
//
// CREATE SCHEMA IF NOT EXISTS would need the right to create schemas, even when it exists.
const recordFormat = `
	DO $$ BEGIN IF to_regnamespace('likelock') IS NULL THEN CREATE SCHEMA likelock; END IF; END $$;

	CREATE TABLE likelock.format (format int PRIMARY KEY, definitions text NOT NULL DEFAULT '');
	INSERT INTO likelock.format VALUES (%d);

	CREATE TABLE IF NOT EXISTS likelock.migrations (
		id         int PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY,
		version_id bigint NOT NULL,
		is_applied boolean NOT NULL,
		tstamp     timestamp NOT NULL DEFAULT now());
	ALTER TABLE likelock.migrations RENAME TO schema_history;
	CREATE TABLE likelock.migrations (id int CONSTRAINT migrations_notice PRIMARY KEY, version_id text, is_applied boolean);
	INSERT INTO likelock.migrations VALUES (1, 'this database has been upgraded; use a newer likelock', true)`
