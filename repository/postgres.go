package repository

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

const (
	// statementLimit bounds a statement that serves a request, and jobLimit
	// one that works through many rows.
	statementLimit = 4 * time.Second
	jobLimit       = 60 * time.Second
	// rowWait is how long one try waits for a row. Between tries the caller
	// gives up its connection, and drops the requests that have run out of time.
	rowWait = 200 * time.Millisecond

	writeConns = 13
	readConns  = 6
	editConns  = 6
	jobConns   = 3
)

// Postgres is the PostgreSQL store. Batches, reads, other short transactions
// and long jobs each have their own connections, so that a flood of one cannot
// starve the others.
type Postgres struct {
	writes, reads, edits, jobs *pool
	config                     pq.Config
	// lease is how long a transaction may sit idle before PostgreSQL ends it,
	// which frees the rows of a server that has stalled.
	lease time.Duration
	// epoch is that of the mode this process works in.
	epoch int64
}

// OpenPostgres connects to the database at rawURL. No error of its holds the password.
func OpenPostgres(ctx context.Context, rawURL string, lease time.Duration) (*Postgres, error) {
	config, err := parsePostgresURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid database URL: %w", err)
	}
	p := &Postgres{config: config, lease: lease}
	var errs [4]error
	p.writes, errs[0] = newPool(config, writeConns, statementLimit)
	p.reads, errs[1] = newPool(config, readConns, statementLimit)
	p.edits, errs[2] = newPool(config, editConns, statementLimit)
	p.jobs, errs[3] = newPool(config, jobConns, jobLimit)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("invalid database URL: %w", err)
	}

	var encoding string
	err = p.reads.db.GetContext(ctx, &encoding, `SHOW server_encoding`)
	switch {
	case errors.Is(err, pq.ErrSSLNotSupported):
		err = errors.New("the server has no TLS; add ?sslmode=disable to the URL if that is intended")
	case err == nil && encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database is in %s, which cannot hold every id; create it with ENCODING 'UTF8'", encoding)
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("cannot use PostgreSQL at %s:%d: %w", config.Host, config.Port, err)
	}
	return p, nil
}

func parsePostgresURL(rawURL string) (pq.Config, error) {
	// The parsers' own errors quote the URL, password and all.
	if u, err := url.Parse(rawURL); err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") || u.Opaque != "" {
		return pq.Config{}, errors.New("want postgres://user:password@host:5432/database, with special characters percent-encoded")
	}
	config, err := pq.NewConfig(rawURL)
	if err != nil {
		return pq.Config{}, err
	}
	// One round trip for a statement with arguments, and none that a pooler
	// could send to another connection.
	config.BinaryParameters = true
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = statementLimit
	}
	if config.ApplicationName == "" {
		config.ApplicationName = "likelock"
	}
	return config, nil
}

// Close closes every connection.
func (p *Postgres) Close() {
	for _, pool := range []*pool{p.writes, p.reads, p.edits, p.jobs} {
		_ = pool.db.Close() // Nothing is left to save.
	}
}

// Ping checks that PostgreSQL answers, takes writes, and is still in this process's mode.
func (p *Postgres) Ping(ctx context.Context) error {
	var standby bool
	err := p.reads.read(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		return conn.GetContext(ctx, &standby, `SELECT pg_is_in_recovery() WHERE likelock.check_epoch($1)`, p.epoch)
	})
	if err == nil && standby {
		return fmt.Errorf("%w: PostgreSQL is a standby", ErrUnavailable)
	}
	return err
}

// UnsafeSettings names the settings that are off although durability needs them.
func (p *Postgres) UnsafeSettings(ctx context.Context) ([]string, error) {
	return selectAll[string](ctx, p.reads, `
		SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`)
}

// begin is the text that opens a transaction. Its limits are SET LOCAL because
// behind a pooler the session is not ours.
func (p *Postgres) begin(limit time.Duration) string {
	return fmt.Sprintf("BEGIN ISOLATION LEVEL READ COMMITTED;"+
		"SET LOCAL statement_timeout=%d;SET LOCAL idle_in_transaction_session_timeout=%d;",
		limit.Milliseconds(), p.lease.Milliseconds())
}
