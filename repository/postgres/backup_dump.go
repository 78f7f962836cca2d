package postgres

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// dumpPage is how many rows one statement of a dump reads.
const dumpPage = 5000

// Dump calls visit with every record of RecordTypes, from one snapshot. A value is a
// string, an int64, a float64, a bool, a time.Time, a list of strings or nil. visit must be
// quick: while the snapshot lasts, PostgreSQL keeps every old version of a hot row.
func Dump(ctx context.Context, db *pg.DB, visit func(t RecordType, values []any) error) error {
	return db.TransactLong(ctx, "ISOLATION LEVEL REPEATABLE READ READ ONLY;"+pg.ByIndex, func(ctx context.Context, conn *sqlx.Conn) error {
		for _, t := range RecordTypes() {
			if _, err := conn.ExecContext(ctx, `DECLARE dump NO SCROLL CURSOR FOR `+t.dump); err != nil {
				return err
			}
			for n := dumpPage; n == dumpPage; {
				var err error
				if n, err = fetchRecords(ctx, conn, t, visit); err != nil {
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

func fetchRecords(ctx context.Context, conn *sqlx.Conn, t RecordType, visit func(RecordType, []any) error) (n int, err error) {
	rows, err := conn.QueryContext(ctx, fmt.Sprintf(`FETCH %d FROM dump`, dumpPage))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	values, into := make([]any, len(t.Fields)), make([]any, len(t.Fields))
	for i := range values {
		into[i] = &values[i]
		if t.Fields[i].Type == TagsField {
			tags := &pq.StringArray{}
			values[i], into[i] = tags, tags
		}
	}
	for ; rows.Next(); n++ {
		if err := rows.Scan(into...); err != nil {
			return n, err
		}
		if err := visit(t, values); err != nil {
			return n, err
		}
	}
	return n, rows.Err()
}
