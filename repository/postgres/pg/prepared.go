package pg

import (
	"context"
	"database/sql/driver"
	"net"

	"github.com/lib/pq"
)

type frequentKey struct{}

// Frequent marks the context of a query that runs all the time with the same text. A session that reaches PostgreSQL
// directly prepares such a query once. Any other sends it whole each time, since a pooler keeps no session for it.
func Frequent(ctx context.Context) context.Context {
	return context.WithValue(ctx, frequentKey{}, true)
}

// isDirect says whether PostgreSQL sees the very TCP connection that conn is, given the two ends as it sees them.
func isDirect(conn net.Conn, client, server string) bool {
	return conn.LocalAddr().String() == client && conn.RemoteAddr().String() == server
}

// QueryContext is how database/sql runs every query.
func (s *session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if s.prepared == nil || ctx.Value(frequentKey{}) == nil {
		return s.driverConn.QueryContext(ctx, query, args)
	}
	statement, known := s.prepared[query]
	if !known {
		var err error
		if statement, err = s.PrepareContext(ctx, query); err != nil {
			return nil, err
		}
		s.prepared[query] = statement
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, args)
	if pq.As(err) != nil {
		// A change of the schema may have made the statement unusable for good.
		delete(s.prepared, query)
		_ = statement.Close() // If that fails, lib/pq marks the connection as broken.
	}
	return rows, err
}
