package backup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// copyPage is how many rows one COPY of a restore takes, so that no size of
// backup meets the limit on a statement.
const copyPage = 200_000

// Restore fills an empty store with the rows of each of Tables, all or nothing.
// Writers wait until it ends. Counts come from the likes, and it returns how
// many differed from those in the rows.
func Restore(ctx context.Context, db *pg.DB, rows func(Table) iter.Seq2[[]any, error]) (corrected int64, err error) {
	err = db.TransactLong(ctx, "ISOLATION LEVEL READ COMMITTED;SET LOCAL lock_timeout='10s'", func(ctx context.Context, conn *sqlx.Conn) error {
		// Look first under a weak lock, so that a store which is in use is refused without blocking its writers.
		if err := checkEmpty(ctx, conn, "ACCESS SHARE"); err != nil {
			return err
		}
		if err := checkEmpty(ctx, conn, "EXCLUSIVE"); err != nil {
			return err
		}
		for _, table := range Tables() {
			if err := copyIn(ctx, conn, table, rows(table)); err != nil {
				return err
			}
		}
		for _, kind := range model.Kinds() {
			n, err := recountAll(ctx, conn, kind)
			if err != nil {
				return err
			}
			corrected += n
		}
		_, err := conn.ExecContext(ctx, `UPDATE likelock.search_revision SET revision = DEFAULT`)
		return err
	})
	if refusal := pq.As(err); refusal != nil && (refusal.Code.Class() == "22" || refusal.Code.Class() == "23") { // data, integrity
		return 0, fmt.Errorf("the backup is damaged: %s. %s", refusal.Message, refusal.Detail)
	}
	return corrected, err
}

// checkEmpty locks each table in mode, and fails if one has a row.
func checkEmpty(ctx context.Context, conn *sqlx.Conn, mode string) error {
	for _, table := range Tables() {
		var used bool
		if err := conn.GetContext(ctx, &used, fmt.Sprintf(
			`LOCK likelock.%[1]s IN %[2]s MODE; SELECT EXISTS (SELECT FROM likelock.%[1]s)`, table.name, mode)); err != nil {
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

// recountAll is a repair of every target of a kind, in tables that are locked.
func recountAll(ctx context.Context, conn *sqlx.Conn, kind model.Kind) (int64, error) {
	return pg.Exec(ctx, conn, strings.ReplaceAll(`
		INSERT INTO likelock.{kind}s (id, like_count)
		SELECT id, coalesce(likes, 0) FROM likelock.{kind}s
		FULL JOIN (SELECT {kind}_id AS id, count(*) AS likes FROM likelock.{kind}_likes GROUP BY 1) AS tally USING (id)
		WHERE like_count IS DISTINCT FROM coalesce(likes, 0)
		ON CONFLICT (id) DO UPDATE SET like_count = excluded.like_count`, "{kind}", string(kind)))
}
