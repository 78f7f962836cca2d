package pg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
)

const (
	// MaxReplicaLag is the greatest age of this server's heartbeat on a standby that is used.
	MaxReplicaLag = 5 * time.Second

	// A standby is checked after each checkInterval, and has checkLimit to answer.
	checkInterval = 500 * time.Millisecond
	checkLimit    = time.Second
	// clockInterval is how often the primary's clock is read. After a failover it is another machine's.
	clockInterval = time.Second
)

var errNoHeartbeat = errors.New("it lacks this server's heartbeat, so it is behind or is not a copy of --database-url")

// clockReading is the time on the primary at a moment of this process. Heartbeats
// carry the primary's time, so no two machines' clocks have to agree.
type clockReading struct {
	primary, local time.Time
}

func (r *Replica) readClock(ctx context.Context) error {
	// Taking the local time first can only make a lag look longer than it is.
	local := time.Now()
	now, err := Select[time.Time](ctx, r.config.Primary.Writes, `SELECT clock_timestamp()`)
	if err == nil {
		r.clock.Store(&clockReading{primary: now[0], local: local})
	}
	return err
}

// checkLag fails unless conn has all that the primary committed more than MaxReplicaLag ago.
func (r *Replica) checkLag(ctx context.Context, conn *sqlx.Conn) error {
	var heartbeat time.Time
	query, args := WithTimeLimit(conn, `SELECT seen_at FROM likelock.servers WHERE id = $1`, r.config.Server)
	err := conn.GetContext(ctx, &heartbeat, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return errNoHeartbeat
	}
	if err != nil {
		return err
	}
	clock := r.clock.Load()
	if lag := clock.primary.Sub(heartbeat) + time.Since(clock.local); lag > MaxReplicaLag {
		return fmt.Errorf("it lags: this server's last heartbeat there is %s old, and the limit is %s", lag.Round(time.Millisecond), MaxReplicaLag)
	}
	return nil
}

// check finds out whether the standby is usable, and logs a change. Giving it up
// closes its connections, which sends the reads that wait for it to the primary.
func (r *Replica) check() (usable bool) {
	_, err, _ := r.checks.Do("", func() (any, error) {
		inUse := r.pools.Load()
		pools := inUse
		if pools == nil {
			pools = r.config.Standby.Open()
		}
		err := r.probe(pools)
		switch {
		case err != nil:
			r.pools.Store(nil)
			pools.Close()
			if inUse != nil {
				r.log.Warn("cannot use the standby; its reads go to the primary", "error", err)
			}
		case inUse == nil:
			r.pools.Store(pools)
			r.log.Info("the standby is in use again")
		}
		return nil, err
	})
	return err == nil
}

// probe checks the lag on pools, and closes them if that takes longer than checkLimit.
func (r *Replica) probe(pools *StandbyPools) error {
	limit := time.AfterFunc(checkLimit, pools.Close)
	err := pools.Checks.Do(context.Background(), r.checkLag)
	if !limit.Stop() {
		return fmt.Errorf("no answer within %s", checkLimit)
	}
	return err
}
