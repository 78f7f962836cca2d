package backup

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
)

// dumpPage is how many rows one statement of a dump reads.
const dumpPage = 5000

// Dump calls visit with every row of Tables, from one snapshot. A value is a
// string, an int64, a bool, a time.Time, a list of strings or nil. visit must be
// quick: while the snapshot lasts, PostgreSQL keeps every old version of a hot row.
func Dump(ctx context.Context, db *pg.DB, visit func(table Table, row []any) error) error {
	return db.TransactLong(ctx, "ISOLATION LEVEL REPEATABLE READ READ ONLY;"+pg.ByIndex, func(ctx context.Context, conn *sqlx.Conn) error {
		for _, table := range Tables(Version) {
			if _, err := conn.ExecContext(ctx, fmt.Sprintf(`DECLARE dump NO SCROLL CURSOR FOR SELECT %s %s ORDER BY %s`,
				table.columnList(), table.source(), table.order)); err != nil {
				return err
			}
			for n := dumpPage; n == dumpPage; {
				var err error
				if n, err = fetch(ctx, conn, table, visit); err != nil {
					return err
				}
			}
			if _, err := conn.ExecContext(ctx, `CLOSE dump`); err != nil {
				return err
			}
		}
		return nil
	})
}

func fetch(ctx context.Context, conn *sqlx.Conn, table Table, visit func(Table, []any) error) (n int, err error) {
	rows, err := conn.QueryContext(ctx, fmt.Sprintf(`FETCH %d FROM dump`, dumpPage))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	row, into := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i := range row {
		if into[i] = &row[i]; table.Columns[i].Type == TagsColumn {
			tags := &pq.StringArray{}
			row[i], into[i] = tags, tags
		}
	}
	for ; rows.Next(); n++ {
		if err := rows.Scan(into...); err != nil {
			return n, err
		}
		if err := visit(table, row); err != nil {
			return n, err
		}
	}
	return n, rows.Err()
}
