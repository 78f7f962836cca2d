package postgres

import (
	"context"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Site is the database's identity, which ties it to a Redis prefix.
type Site struct {
	db *pg.DB
}

// NewSite returns the store in db.
func NewSite(db *pg.DB) *Site { return &Site{db: db} }

// Identity reads the database's identity. It uses the pool of the heartbeats, which reads cannot fill.
func (s *Site) Identity(ctx context.Context) (model.SiteIdentity, error) {
	// Recovery from a backend's crash keeps the start time, but resets the
	// statistics. A restore from a dump writes the row anew, with another xmin.
	return pg.Get[model.SiteIdentity](ctx, s.db.Writes, `
		SELECT id AS site,
			CASE WHEN pg_is_in_recovery() THEN '' ELSE concat_ws('/',
				extract(epoch FROM pg_postmaster_start_time()),
				extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
				(SELECT oid FROM pg_database WHERE datname = current_database()), xmin) END AS incarnation
		FROM likelock.site`)
}

// SearchPath is the search_path that the URL or the role sets, or empty if neither does.
func (s *Site) SearchPath(ctx context.Context) (string, error) {
	paths, err := pg.Select[string](ctx, s.db.Reads, `
		SELECT setting FROM pg_settings WHERE name = 'search_path' AND source IN ('client', 'user', 'database user')`)
	if len(paths) == 0 {
		return "", err
	}
	return paths[0], nil
}
