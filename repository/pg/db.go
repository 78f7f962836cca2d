package pg

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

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
	listConns  = 3
	editConns  = 6
	jobConns   = 3
)

// DB is one process's connections to PostgreSQL. Each sort of work has a pool of
// its own, so that a flood of one cannot starve the others.
type DB struct {
	// Writes is for batches of likes and views, and for heartbeats.
	Writes *Pool
	// Reads is for single queries that serve a request.
	Reads *Pool
	// Lists is for the pages that callers ask for, which may have to sort many
	// rows. The server's own work never waits for it.
	Lists *Pool
	// Edits is for the other short transactions.
	Edits *Pool
	// Jobs is for statements that may take up to a minute.
	Jobs *Pool

	config pq.Config
}

// Open connects to the database at rawURL. Its errors never hold the password.
// PostgreSQL ends a transaction that has been idle for lease, which frees the
// rows of a server that has stalled.
func Open(ctx context.Context, rawURL string, lease time.Duration) (*DB, error) {
	config, err := parsePostgresURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid database URL: %w", err)
	}
	db := &DB{config: config}
	var errs [5]error
	db.Writes, errs[0] = newPool(config, writeConns, statementLimit, lease)
	db.Reads, errs[1] = newPool(config, readConns, statementLimit, lease)
	db.Edits, errs[2] = newPool(config, editConns, statementLimit, lease)
	db.Jobs, errs[3] = newPool(config, jobConns, jobLimit, lease)
	db.Lists, errs[4] = newPool(config, listConns, statementLimit, lease)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("invalid database URL: %w", err)
	}

	var encoding string
	err = db.Reads.db.GetContext(ctx, &encoding, `SHOW server_encoding`)
	switch {
	case errors.Is(err, pq.ErrSSLNotSupported):
		err = errors.New("the server has no TLS; add ?sslmode=disable to the URL if that is intended")
	case err == nil && encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database is in %s, which cannot hold every id; create it with ENCODING 'UTF8'", encoding)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use PostgreSQL at %s:%d: %w", config.Host, config.Port, err)
	}
	return db, nil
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
	// A statement with arguments then takes one round trip. With two, a pooler
	// could send the second to another connection.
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
func (db *DB) Close() {
	for _, pool := range []*Pool{db.Writes, db.Reads, db.Lists, db.Edits, db.Jobs} {
		_ = pool.db.Close() // Nothing is left to save.
	}
}

// UnsafeSettings names the settings that are off although durability needs them.
func (db *DB) UnsafeSettings(ctx context.Context) ([]string, error) {
	return Select[string](ctx, db.Reads, `
		SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`)
}
