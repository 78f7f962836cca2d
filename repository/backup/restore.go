package backup

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
)

// copyPage is how many rows one COPY of a restore takes, so that no size of
// backup meets the limit on a statement.
const copyPage = 200_000

// Restore fills an empty store with the rows of each of the version's Tables, all
// or nothing. Writers wait until it ends. Counts come from the reactions. It
// returns how many like counts differed from those in the rows, plus the targets that were missing.
func Restore(ctx context.Context, db *pg.DB, version int, rows func(Table) iter.Seq2[[]any, error]) (corrected int64, err error) {
	err = db.TransactLong(ctx, "ISOLATION LEVEL READ COMMITTED;SET LOCAL lock_timeout='10s'", func(ctx context.Context, conn *sqlx.Conn) error {
		// Look first under a weak lock, so that a store which is in use is refused without blocking its writers.
		if err := checkEmpty(ctx, conn, "ACCESS SHARE"); err != nil {
			return err
		}
		if err := checkEmpty(ctx, conn, "EXCLUSIVE"); err != nil {
			return err
		}
		for _, table := range Tables(version) {
			if err := copyIn(ctx, conn, table, rows(table)); err != nil {
				return err
			}
		}
		err := checkRules(ctx, conn)
		if err != nil {
			return err
		}
		if corrected, err = recountAll(ctx, conn); err != nil {
			return err
		}
		// The new revisions make running servers read the blocklist, the kinds and the bans again.
		_, err = conn.ExecContext(ctx, `
			UPDATE likelock.search_revision SET revision = DEFAULT;
			UPDATE likelock.revisions SET kinds = DEFAULT, bans = greatest(clock_timestamp(), bans + '1 microsecond')`)
		return err
	})
	if refusal := pq.As(err); refusal != nil && (refusal.Code.Class() == "22" || refusal.Code.Class() == "23") { // data, integrity
		return 0, fmt.Errorf("the backup is damaged: %s. %s", refusal.Message, refusal.Detail)
	}
	return corrected, err
}

// checkEmpty locks each table in mode, and fails if one has a row that a backup would hold.
func checkEmpty(ctx context.Context, conn *sqlx.Conn, mode string) error {
	for _, table := range Tables(Version) {
		var used bool
		if err := conn.GetContext(ctx, &used, fmt.Sprintf(
			`LOCK likelock.%s IN %s MODE; SELECT EXISTS (SELECT %s)`, table.name, mode, table.source())); err != nil {
			return err
		}
		if used {
			return fmt.Errorf("a backup needs an empty store, and likelock.%s is not empty; restore into a new database", table.name)
		}
	}
	return nil
}

func copyIn(ctx context.Context, conn *sqlx.Conn, table Table, rows iter.Seq2[[]any, error]) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	for more := true; more; {
		statement, err := conn.PrepareContext(ctx, fmt.Sprintf(`COPY likelock.%s (%s) FROM STDIN`, table.name, table.columnList()))
		if err != nil {
			return err
		}
		for n := 0; n < copyPage && err == nil; n++ {
			var row []any
			if row, err, more = next(); err != nil || !more {
				break
			}
			_, err = statement.ExecContext(ctx, row...)
		}
		if err == nil {
			_, err = statement.ExecContext(ctx) // Without values, it ends the COPY.
		}
		if err := errors.Join(err, statement.Close()); err != nil {
			return err
		}
	}
	_, err := conn.ExecContext(ctx, `ANALYZE likelock.`+table.name)
	return err
}
