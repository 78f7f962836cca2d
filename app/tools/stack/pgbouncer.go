package stack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
)

const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%d user=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
max_client_conn = 500
default_pool_size = 40
log_connections = 0
log_disconnections = 0
`

// PgBouncer pools connections to a Postgres, in transaction mode.
type PgBouncer struct{ *Server }

// StartPgBouncer starts PgBouncer in front of every database of the private
// PostgreSQL on postgresPort.
func StartPgBouncer(ctx context.Context, dir string, postgresPort int) (*PgBouncer, error) {
	s, err := newServer(pgBouncerProgram, dir)
	if err != nil {
		return nil, err
	}
	const file = "pgbouncer.ini"
	config := fmt.Sprintf(pgBouncerConfig, postgresPort, postgresUser, s.Port())
	if err := errors.Join(s.folder.dropRoot(), s.folder.write(file, config)); err != nil {
		return nil, err
	}
	b := &PgBouncer{s}
	s.args = []string{filepath.Join(s.folder.childPath, file)}
	s.stopSignal = syscall.SIGINT // from 1.23 on, SIGTERM waits for every client to leave
	s.ready = func(ctx context.Context) error { return pingPostgres(ctx, b.DatabaseURL("postgres")) }
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return b, nil
}

// DatabaseURL connects to the named database through the pool.
func (b *PgBouncer) DatabaseURL(name string) string { return postgresURL(b.Addr(), name) }
