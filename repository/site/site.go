// Package site stores which database the servers on a Redis prefix belong to.
//
// It is not for other programs to import.
package site

import (
	"context"
	"strconv"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
)

// Identity tells one database from another.
type Identity struct {
	// Site is when the schema was created. Replicas, dumps and copies of a database share it.
	Site string `db:"site"`
	// Incarnation differs between any two copies. It also changes with each restart,
	// crash, failover and restore. It is empty for a database that takes no writes.
	Incarnation string `db:"incarnation"`
}

// Store is the identity in PostgreSQL and the lease in Redis.
type Store struct {
	db    *pg.DB
	redis *redisx.Client
}

// New returns the store in db and redis.
func New(db *pg.DB, redis *redisx.Client) *Store { return &Store{db: db, redis: redis} }

// Identity reads the database's identity. It uses the pool of the heartbeats, which reads cannot fill.
func (s *Store) Identity(ctx context.Context) (identity Identity, err error) {
	err = s.db.Writes.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// Recovery from a backend's crash keeps the start time, but resets the
		// statistics. A restore from a dump writes the row anew, with another xmin.
		return conn.GetContext(ctx, &identity, `
			SELECT to_char(tstamp, 'YYYYMMDDHH24MISSUS') AS site,
				CASE WHEN pg_is_in_recovery() THEN '' ELSE concat_ws('/',
					extract(epoch FROM pg_postmaster_start_time()),
					extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
					(SELECT oid FROM pg_database WHERE datname = current_database()), xmin) END AS incarnation
			FROM likelock.schema_history WHERE version_id = 1 ORDER BY id LIMIT 1`)
	})
	return identity, err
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

// It uses neither INFO nor TIME, which a site with durable likes alone may lack.
//
//	KEYS    the lease, and the site's latest buffered epoch
//	ARGV    site, incarnation, the lease's milliseconds, an epoch to record
//	result  that latest epoch, or -1 if another database has the lease
var renewScript = redisx.NewScript(`
local epoch = tonumber(redis.call('GET', KEYS[2])) or 0
if tonumber(ARGV[4]) > epoch then redis.call('SET', KEYS[2], ARGV[4]) end
local holder, mine = redis.call('GET', KEYS[1]), ARGV[1] .. ' ' .. ARGV[2]
if holder and holder ~= mine and holder ~= ARGV[1] .. ' ' then return -1 end
redis.call('SET', KEYS[1], mine, 'PX', ARGV[3])
return epoch`)

// Renew takes or extends the lease on the prefix, unless another database holds it.
// A lease that was taken with no incarnation gives way to any of the same site.
//
// Redis also keeps the latest epoch in which the site was buffered. Renew
// raises that to bufferedEpoch, and returns what it was before.
func (s *Store) Renew(ctx context.Context, as Identity, ttl time.Duration, bufferedEpoch int64) (held bool, lastBuffered int64, err error) {
	call := redisx.Call{
		Keys: []string{s.redis.Keys.Site("lease"), s.redis.Keys.Site("epoch:" + as.Site)},
		Args: []any{as.Site, as.Incarnation, ttl.Milliseconds(), strconv.FormatInt(bufferedEpoch, 10)},
	}
	if s.redis.Run(ctx, renewScript, &call); call.Err != nil {
		return false, 0, redisx.Unavailable(call.Err)
	}
	lastBuffered, _ = call.Reply.(int64)
	return lastBuffered >= 0, max(lastBuffered, 0), nil
}
