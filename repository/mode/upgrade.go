package mode

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/pg"
)

// OldServers counts the servers of format 1 that have sent a heartbeat within ttl.
func (s *Store) OldServers(ctx context.Context, ttl time.Duration) (int, error) {
	counts, err := pg.Select[int](ctx, s.db.Reads, `
		SELECT count(*) FROM likelock.servers WHERE format < 2 AND seen_at >= clock_timestamp() - make_interval(secs => $1)`, ttl.Seconds())
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}
