package pg

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// Settings is names of PostgreSQL's settings, each followed by its value. They hold until the end of the
// transaction. migrations/definitions/1_settings.sql says how they share a round trip with a statement.
type Settings []string

// IndexesOnly makes the planner use indexes, and ByIndex is the same as statements. Where one post has
// most of the likes, the planner would otherwise read the whole table for each target.
var IndexesOnly = Settings{"enable_seqscan", "off", "enable_sort", "off", "jit", "off"}

// ByIndex is IndexesOnly as statements, for the start of a transaction or of a query without parameters.
const ByIndex = `SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off`

// hearWarnings is the setting of commitStatement.
var hearWarnings = Settings{"client_min_messages", "warning"}

// timeLimit has PostgreSQL itself end a statement. A cancel request may never arrive, and
// a statement that has been given up would then keep its backend. No read here is long enough to gain from JIT.
func timeLimit(limit time.Duration) Settings {
	return Settings{"statement_timeout", strconv.FormatInt(limit.Milliseconds(), 10), "jit", "off"}
}

// addTo adds the settings to a query that has no WHERE, as one more parameter.
func (s Settings) addTo(query string, args []any) (string, []any) {
	args = append(slices.Clip(args), append(pq.StringArray{}, s...))
	return query + " WHERE $" + strconv.Itoa(len(args)) + "::likelock.local_settings IS NOT NULL", args
}

// WithTimeLimit gives a query that only reads the time limit of conn's pool.
func WithTimeLimit(conn *sqlx.Conn, query string, args ...any) (string, []any) {
	return withSettings(conn, nil, query, args)
}

func withSettings(conn *sqlx.Conn, settings Settings, query string, args []any) (string, []any) {
	limit := sessionOf(conn).limit
	if len(args) == 0 && settings == nil {
		// This form needs nothing of likelock's schema, and lets the query have several statements.
		return fmt.Sprintf("SET LOCAL statement_timeout = %d; SET LOCAL jit = off; %s", limit.Milliseconds(), query), nil
	}
	return slices.Concat(timeLimit(limit), settings).addTo("SELECT * FROM ("+query+") AS query", args)
}

// Querier runs reads. It is a Pool, or something that chooses among pools.
type Querier interface {
	Do(ctx context.Context, fn ConnFunc) error
}

// Select runs a query that only reads, and scans all its rows.
func Select[T any](ctx context.Context, p Querier, query string, args ...any) ([]T, error) {
	return SelectWith[T](ctx, p, nil, query, args...)
}

// SelectByIndex is Select with the settings IndexesOnly.
func SelectByIndex[T any](ctx context.Context, p Querier, query string, args ...any) ([]T, error) {
	return SelectWith[T](ctx, p, IndexesOnly, query, args...)
}

// SelectWith is Select with settings.
func SelectWith[T any](ctx context.Context, p Querier, settings Settings, query string, args ...any) ([]T, error) {
	var rows []T
	err := p.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		rows = nil
		query, args := withSettings(conn, settings, query, args)
		return conn.SelectContext(ctx, &rows, query, args...)
	})
	return rows, err
}

// Get is Select for a query that gives one row. It fails with sql.ErrNoRows if there is none.
func Get[T any](ctx context.Context, p Querier, query string, args ...any) (row T, err error) {
	rows, err := Select[T](ctx, p, query, args...)
	if err != nil || len(rows) == 0 {
		return row, cmp.Or(err, sql.ErrNoRows)
	}
	return rows[0], nil
}
