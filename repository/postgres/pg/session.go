package pg

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
)

// driverConn is all that database/sql uses of a connection of lib/pq.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.SessionResetter
	driver.Validator
}

// session is one connection. It tells its pool when it should be replaced.
type session struct {
	driverConn
	socket     *watchedConn
	hosts      *hosts
	generation *generation
	// limit bounds each statement.
	limit time.Duration
	// readCommitted says that a statement outside of any BEGIN has that isolation.
	readCommitted bool
	// readOnlySince is when the session was opened, if it could not write then.
	readOnlySince time.Time
	// clock is what PostgreSQL's clock showed shortly before clockRead.
	clock, clockRead time.Time
	// prepared has the frequent queries. It is nil unless the session is direct.
	prepared map[string]driver.Stmt
	// unreplicated is set when a COMMIT's wait for a synchronous standby was cancelled.
	unreplicated atomic.Bool
}

func openSession(ctx context.Context, config pq.Config, dialer *dialer) (*session, error) {
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	connector.Dialer(dialer)
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	full, ok := conn.(driverConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%T lacks a method of database/sql/driver", conn), conn.Close())
	}
	dialer.opened.Store(true)
	s := &session{driverConn: full, socket: dialer.latest.Load()}
	pq.SetNoticeHandler(conn, func(notice *pq.Error) {
		// The warning has no code of its own, and its text may be translated.
		if notice.Routine == "SyncRepWaitForLSN" {
			s.unreplicated.Store(true)
		}
	})
	if err := s.inspect(context.WithoutCancel(ctx)); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// inspect asks PostgreSQL whether the session can write, for the time, for its isolation, and for the ends of its connection.
func (s *session) inspect(ctx context.Context) error {
	rows, err := s.QueryContext(ctx, `
		SELECT current_setting('transaction_read_only')::boolean, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint,
			current_setting('transaction_isolation') = 'read committed',
			coalesce(host(inet_client_addr()), ''), coalesce(inet_client_port()::text, ''),
			coalesce(host(inet_server_addr()), ''), coalesce(inet_server_port()::text, '')`, nil)
	if err != nil {
		return err
	}
	row := make([]driver.Value, 7)
	if err := errors.Join(rows.Next(row), rows.Close()); err != nil {
		return err
	}
	s.clock, s.clockRead = time.UnixMicro(row[1].(int64)), time.Now()
	s.readCommitted = row[2].(bool)
	if isDirect(s.socket, net.JoinHostPort(row[3].(string), row[4].(string)), net.JoinHostPort(row[5].(string), row[6].(string))) {
		s.prepared = map[string]driver.Stmt{}
	}
	if row[0].(bool) {
		s.readOnlySince = s.clockRead
	}
	return nil
}

// clockAt is a time that PostgreSQL's clock has reached by t. The two machines' clocks need not agree.
func (s *session) clockAt(t time.Time) time.Time { return s.clock.Add(t.Sub(s.clockRead)) }

// stale says whether a new session might reach a better server than this one.
// A read-only session may be with a former primary. If it only ever reads, no
// error would show that, so it is soon replaced.
func (s *session) stale() bool {
	return s.generation != s.hosts.current.Load() ||
		(s.hosts.standbyLife == nil && !s.readOnlySince.IsZero() && time.Since(s.readOnlySince) >= reconnectInterval)
}

// IsValid is called when the session goes back to its pool.
func (s *session) IsValid() bool { return !s.stale() && s.driverConn.IsValid() }

// ResetSession is called when the session is taken from its pool.
func (s *session) ResetSession(ctx context.Context) error {
	if s.stale() {
		return driver.ErrBadConn
	}
	return s.driverConn.ResetSession(ctx)
}
