package pg

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// arrivalLimit is how long a call that carries its own COMMIT may take to reach PostgreSQL.
const arrivalLimit = 500 * time.Millisecond

// Call is one call of a SQL function that writes, and returns one row.
type Call struct {
	// Settings is SET LOCAL statements, each with its semicolon.
	Settings string
	// Function is the function's name, with its arguments as literals. Only a
	// query without parameters can share its round trip with other statements.
	Function string
	// Into has a destination for each column.
	Into []any
}

func (c Call) query(begin, end string) string {
	return begin + c.Settings + "SELECT * FROM " + c.Function + end
}

// In makes the call within the transaction of conn.
func (c Call) In(ctx context.Context, conn *sqlx.Conn) error {
	return conn.QueryRowContext(ctx, c.query("", "")).Scan(c.Into...)
}

// Commit makes the call in a READ COMMITTED transaction of its own, which normally takes one
// round trip. The call is committed at most once. After ErrOutcomeUnknown it may have been,
// but it will not begin any more.
func (p *Pool) Commit(ctx context.Context, call Call) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// A connection that may have died while it was idle gets the COMMIT only after it has
		// answered. If it fails before that, nothing was applied, and use can try another.
		if s := sessionOf(conn); s.socket.seemsAlive() {
			if err := p.commitAtOnce(context.WithoutCancel(ctx), conn, s, call); !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			// The call came too late, or a clock has jumped. A new session reads the clock again.
			defer discard(conn)
		}
		return p.transactOn(ctx, conn, func(ctx context.Context, conn *sqlx.Conn) error {
			return conn.QueryRowContext(ctx, call.query(p.begin, "")).Scan(call.Into...)
		})
	})
}

// commitAtOnce sends BEGIN, the call and COMMIT as one message. It returns
// sql.ErrNoRows if PostgreSQL left the call out because it came too late.
//
// lib/pq reports a link that broke after the message was sent as driver.ErrBadConn. sql.DB
// would then send it again. A sql.Conn does not, and outcome hides that error from use.
func (p *Pool) commitAtOnce(ctx context.Context, conn *sqlx.Conn, s *session, call Call) error {
	// A message that is held up in the network or in a pooler outlives its connection. Without
	// this limit, a like that got 504 could land after the unlike that its client sent next.
	limit := time.Now().Add(arrivalLimit)
	inTime := " WHERE statement_timestamp() < '" + s.clockAt(limit).UTC().Format(time.RFC3339Nano) + "';"

	timed, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	row := conn.QueryRowContext(timed, call.query(p.begin, inTime+commitStatement))
	// PostgreSQL skips the rest of a message after an ERROR, so one that comes in place of the
	// row rules out the commit. That is so even for a timeout, which proves nothing after the row.
	if err := row.Err(); refused(err) || pq.As(err, "57014") != nil { // query_canceled
		rollBack(ctx, conn)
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
