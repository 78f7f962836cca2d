package pg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// arrivalLimit is how long a call that commits by itself may take to reach PostgreSQL.
const arrivalLimit = 500 * time.Millisecond

// Call is one call of a SQL function that writes, and returns one row.
type Call struct {
	// Query selects from the function, and has no WHERE.
	Query    string
	Args     []any
	Settings Settings
	// Into has a destination for each column.
	Into []any
}

// Deadline is an argument of a Call: a moment of this process, which PostgreSQL gets as a time
// that its own clock has reached by then. The zero time is NULL.
type Deadline time.Time

// statement gives the call as s is to send it, with more settings. It ends in a WHERE clause.
func (c Call) statement(s *session, more Settings) (query string, args []any) {
	args = slices.Clone(c.Args)
	for i, arg := range args {
		if deadline, is := arg.(Deadline); is {
			at := time.Time(deadline)
			args[i] = sql.NullTime{Time: s.clockAt(at), Valid: !at.IsZero()}
		}
	}
	return slices.Concat(c.Settings, more).addTo(c.Query, args)
}

// In makes the call within the transaction of conn.
func (c Call) In(ctx context.Context, conn *sqlx.Conn) error {
	query, args := c.statement(sessionOf(conn), nil)
	return conn.QueryRowContext(ctx, query, args...).Scan(c.Into...)
}

// Commit makes the call in a READ COMMITTED transaction of its own, which normally takes one
// round trip. The call is committed at most once. After ErrOutcomeUnknown it may have been,
// but it will not begin any more.
func (p *Pool) Commit(ctx context.Context, call Call) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// A connection that may have died while it was idle gets the COMMIT only after it has
		// answered. If it fails before that, nothing was applied, and use can try another.
		if s := sessionOf(conn); s.readCommitted && s.socket.seemsAlive() {
			if err := p.commitAtOnce(context.WithoutCancel(ctx), conn, s, call); !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			// The call came too late, or a clock or a default has changed. A new session reads those again.
			defer discard(conn)
		}
		return p.transactOn(ctx, conn, func(ctx context.Context, conn *sqlx.Conn) error {
			if _, err := conn.ExecContext(ctx, p.begin); err != nil {
				return err
			}
			return call.In(ctx, conn)
		})
	})
}

// commitAtOnce sends the call outside of any BEGIN, so that it commits by itself. It returns
// sql.ErrNoRows if PostgreSQL left the call out.
//
// lib/pq reports a link that broke after the message was sent as driver.ErrBadConn. sql.DB
// would then send it again. A sql.Conn does not, and outcome hides that error from use.
func (p *Pool) commitAtOnce(ctx context.Context, conn *sqlx.Conn, s *session, call Call) error {
	// A message that is held up in the network or in a pooler outlives its connection. Without
	// this limit, a like that got 504 could land after the unlike that its client sent next.
	limit := time.Now().Add(arrivalLimit)
	query, args := call.statement(s, slices.Concat(timeLimit(p.limit), hearWarnings))
	query += fmt.Sprintf(" AND statement_timestamp() < $%d AND current_setting('transaction_isolation') = 'read committed'", len(args)+1)

	timed, cancel := context.WithTimeout(ctx, p.limit+cancelGrace)
	defer cancel()
	defer discardIfCancelled(timed, conn)
	row := conn.QueryRowContext(Frequent(timed), query, append(args, s.clockAt(limit))...)
	// PostgreSQL rolls back after an ERROR, so one that comes in place of the row rules out
	// the commit. That is so even for a timeout, which proves nothing after the row.
	if err := row.Err(); refused(err) || pq.As(err, "57014") != nil { // query_canceled
		return err
	}
	err := row.Scan(call.Into...) // This reads on to the end of the reply.
	if errors.Is(err, sql.ErrNoRows) && timed.Err() == nil && !s.unreplicated.Load() {
		return err
	}
	if err = p.outcome(timed, conn, s, err); errors.Is(err, model.ErrOutcomeUnknown) {
		time.Sleep(time.Until(limit))
	}
	return err
}
