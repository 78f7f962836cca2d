package repository

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
)

// ColumnType is what a column of a backup holds.
type ColumnType uint8

// The types of column.
const (
	IDColumn ColumnType = iota
	OptionalIDColumn
	KeywordColumn
	CountColumn
	TimeColumn
)

// Column is a column of a table, and a field of its records in a backup.
type Column struct {
	Name string
	Type ColumnType
}

// Table is a table of data, as opposed to bookkeeping.
type Table struct {
	// Record is the type of its records in a backup.
	Record  string
	Columns []Column

	name string
	// order is the columns of an index, so that nothing has to be sorted.
	order string
}

// Tables lists all that a backup holds, each table before those that refer to it.
func Tables() []Table {
	likes := func(kind Kind) Table {
		return Table{kind.sql("{kind}_like"), []Column{{kind.sql("{kind}_id"), IDColumn}, {"member_id", IDColumn}, {"liked_at", TimeColumn}},
			kind.sql("{kind}_likes"), kind.sql("{kind}_id, liked_at, member_id")}
	}
	id, likeCount, keyword, count := Column{"id", IDColumn}, Column{"like_count", CountColumn}, Column{"keyword", KeywordColumn}, Column{"count", CountColumn}
	return []Table{
		{"board", []Column{id, likeCount, {"view_count", CountColumn}}, "boards", "id"},
		{"comment", []Column{id, {"board_id", OptionalIDColumn}, likeCount}, "comments", "id"},
		likes(Board),
		likes(Comment),
		{"search", []Column{keyword, count}, "searches", "keyword"},
		{"search_bucket", []Column{keyword, {"minutes", CountColumn}, {"starts_at", TimeColumn}, count}, "search_buckets", "keyword, minutes, starts_at"},
		{"blocked_keyword", []Column{keyword}, "search_blocklist", "keyword"},
	}
}

func (t Table) columnList() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}

// dumpPage is how many rows one statement of a dump reads.
const dumpPage = 5000

// Dump calls visit with every row of Tables, from one snapshot. A value is a
// string, an int64, a time.Time or nil. visit must be quick: while the snapshot
// lasts, PostgreSQL keeps every old version of a hot row.
func (p *Postgres) Dump(ctx context.Context, visit func(table Table, row []any) error) error {
	return p.long(ctx, "ISOLATION LEVEL REPEATABLE READ READ ONLY;"+byIndex, func(ctx context.Context, conn *sqlx.Conn) error {
		for _, table := range Tables() {
			if _, err := conn.ExecContext(ctx, fmt.Sprintf(`DECLARE dump NO SCROLL CURSOR FOR SELECT %s FROM likelock.%s ORDER BY %s`,
				table.columnList(), table.name, table.order)); err != nil {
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
		into[i] = &row[i]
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

// long runs fn once, in a transaction on a connection of its own whose
// statements may take as long as a migration's. mode follows the word BEGIN.
func (p *Postgres) long(ctx context.Context, mode string, fn connFunc) error {
	pool, err := newPool(p.config, 1, migrationLimit)
	if err != nil {
		return err
	}
	defer pool.db.Close()
	begun := false
	return pool.transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		if begun {
			return errBroken
		}
		begun = true
		if _, err := conn.ExecContext(ctx, fmt.Sprintf(
			"BEGIN %s;SET LOCAL statement_timeout=%d;SET LOCAL idle_in_transaction_session_timeout=%d",
			mode, migrationLimit.Milliseconds(), jobLimit.Milliseconds())); err != nil {
			return err
		}
		return fn(ctx, conn)
	})
}

// CheckSchema fails unless the schema is the one that this release migrates to.
// With any other, a backup might leave something out.
func (p *Postgres) CheckSchema(ctx context.Context) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	applied, err := selectAll[int64](ctx, p.reads, `SELECT DISTINCT version_id FROM likelock.migrations WHERE version_id > 0`)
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
