package pg

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// commitStatement must be sent with a context that ends.
//
// A COMMIT waits for a synchronous standby without end. statement_timeout does
// not apply, and the backend would not notice a closed connection. Only a cancel
// request frees it, which lib/pq sends when the context ends. PostgreSQL then
// reports success with a warning, although a failover would lose the transaction.
// Someone else may cancel the wait too, so the warning must get through.
const commitStatement = `SET LOCAL client_min_messages=warning;COMMIT`

// transact runs fn, which sends its own BEGIN, and commits. It may run fn
// twice, if the first run was certainly rolled back. Only a COMMIT that was
// neither confirmed nor refused is ErrOutcomeUnknown.
func (p *Pool) transact(ctx context.Context, fn ConnFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error { return p.transactOn(ctx, conn, fn) })
}

func (p *Pool) transactOn(ctx context.Context, conn *sqlx.Conn, fn ConnFunc) error {
	s := sessionOf(conn)
	// A caller that goes away must not make the outcome unknown.
	finish := context.WithoutCancel(ctx)
	if err := fn(ctx, conn); err != nil {
		if !broken(err) {
			rollBack(finish, conn)
		}
		return err
	}
	timed, cancel := context.WithTimeout(finish, p.limit)
	defer cancel()
	_, err := conn.ExecContext(timed, commitStatement)
	return p.outcome(timed, conn, s, err)
}

func rollBack(ctx context.Context, conn *sqlx.Conn) {
	if _, err := conn.ExecContext(ctx, `ROLLBACK`); err != nil {
		discard(conn)
	}
}

// outcome judges err, the result of a commitStatement that was sent with ctx. It
// returns nil only if the transaction is as durable as PostgreSQL is set to make it.
func (p *Pool) outcome(ctx context.Context, conn *sqlx.Conn, s *session, err error) error {
	p.commits.Add(1)
	switch {
	case s.unreplicated.Load():
		err = errors.New("the synchronous standby did not confirm it")
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %s", p.limit)
	case err == nil:
		return nil
	case refused(err):
		if pq.As(err, "25P02") != nil { // The transaction had failed before, and is still open.
			discard(conn)
		}
		return err
	}
	p.discardWithIdle(conn)
	// Only the text is kept, so that nothing takes this for an error that allows another try.
	return fmt.Errorf("%w: PostgreSQL: commit: %s", model.ErrOutcomeUnknown, err.Error())
}
