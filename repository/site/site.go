// Package site stores which database the servers on a Redis prefix belong to.
//
// It is not for other programs to import.
package site

import (
	"context"

	"github.com/likelock/likelock/repository/pg"
)

// Identity tells one database from another.
type Identity struct {
	// Site stays the same in a database's replicas, dumps, copies and backups.
	Site string `db:"site"`
	// Incarnation differs between any two copies. It also changes with each restart,
	// crash, failover and restore. It is empty for a database that takes no writes.
	Incarnation string `db:"incarnation"`
}

// Store is the database's identity.
type Store struct {
	db *pg.DB
}

// New returns the store in db.
func New(db *pg.DB) *Store { return &Store{db: db} }

// Identity reads the database's identity. It uses the pool of the heartbeats, which reads cannot fill.
func (s *Store) Identity(ctx context.Context) (Identity, error) {
	// Recovery from a backend's crash keeps the start time, but resets the
	// statistics. A restore from a dump writes the row anew, with another xmin.
	return pg.Get[Identity](ctx, s.db.Writes, `
		SELECT id AS site,
			CASE WHEN pg_is_in_recovery() THEN '' ELSE concat_ws('/',
				extract(epoch FROM pg_postmaster_start_time()),
				extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
				(SELECT oid FROM pg_database WHERE datname = current_database()), xmin) END AS incarnation
		FROM likelock.site`)
}

// SearchPath is the search_path that the URL or the role sets, or empty if neither does.
func (s *Store) SearchPath(ctx context.Context) (string, error) {
	paths, err := pg.Select[string](ctx, s.db.Reads, `
		SELECT setting FROM pg_settings WHERE name = 'search_path' AND source IN ('client', 'user', 'database user')`)
	if len(paths) == 0 {
		return "", err
	}
	return paths[0], nil
}
