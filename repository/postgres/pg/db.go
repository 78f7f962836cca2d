package pg

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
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
	// Writes is for batches of reactions and views. Heartbeats, readiness checks and the check of
	// the database's identity use it too, so that a flood of reads cannot delay them.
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

	// Warnings says where the URL could not be followed to the letter.
	Warnings []string

	hosts *hosts
}

// Open connects to the database at rawURL. Its errors never hold the password.
// PostgreSQL ends a transaction that has been idle for lease, which frees the
// rows of a server that has stalled.
func Open(ctx context.Context, rawURL string, lease time.Duration) (*DB, error) {
	config, warnings, err := parseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid database URL: %w", err)
	}
	db := &DB{Warnings: warnings, hosts: newHosts(config)}
	db.Writes = newPool(db.hosts, writeConns, statementLimit, lease)
	db.Reads = newPool(db.hosts, readConns, statementLimit, lease)
	db.Lists = newPool(db.hosts, listConns, statementLimit, lease)
	db.Edits = newPool(db.hosts, editConns, statementLimit, lease)
	db.Jobs = newPool(db.hosts, jobConns, jobLimit, lease)

	var encoding string
	err = db.Reads.db.GetContext(ctx, &encoding, `SHOW server_encoding`)
	switch {
	case errors.Is(err, pq.ErrSSLNotSupported):
		err = errors.New("the server has no TLS; add ?sslmode=disable to the URL if that is intended")
	case errors.As(err, new(x509.UnknownAuthorityError)):
		err = fmt.Errorf("%w; sslmode=verify-full and channel_binding=require need the server's CA, so give its file as sslrootcert", err)
	case err == nil && encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database is in %s, which cannot hold every id; create it with ENCODING 'UTF8'", encoding)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use PostgreSQL at %s: %w", db.hosts, err)
	}
	return db, nil
}

// Pools gives each pool by its name.
func (db *DB) Pools() map[string]*Pool {
	return map[string]*Pool{"writes": db.Writes, "reads": db.Reads, "lists": db.Lists, "edits": db.Edits, "jobs": db.Jobs}
}

// Commits rises whenever this process may have written something, apart from its heartbeat.
func (db *DB) Commits() uint64 {
	return db.Writes.commits.Load() + db.Edits.commits.Load() + db.Jobs.commits.Load()
}

// Close closes every connection.
func (db *DB) Close() {
	for _, pool := range db.Pools() {
		_ = pool.db.Close() // Nothing is left to save.
	}
}

// UnsafeSettings names the settings that are off although durability needs them.
func (db *DB) UnsafeSettings(ctx context.Context) ([]string, error) {
	return Select[string](ctx, db.Reads, `
		SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`)
}
