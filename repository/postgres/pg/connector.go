package pg

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"
)

// headStart is how long a host may be silent before the next is tried beside it.
const headStart = time.Second

// connector opens the sessions of one pool.
type connector struct {
	hosts *hosts
	// limit bounds each statement.
	limit time.Duration
}

func (c connector) Driver() driver.Driver { return pq.Driver{} }

// Connect opens a session with the host in use, or else moves the process to another.
func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	gen := c.hosts.current.Load()
	s, host, err := c.firstToAccept(ctx, gen.host)
	if err != nil {
		return nil, err
	}
	if host != gen.host {
		c.hosts.current.CompareAndSwap(gen, &generation{host: host, began: time.Now()})
		gen = c.hosts.current.Load()
	}
	if c.hosts.current.Load().host != host || gen.host != host {
		// The process moved on while this host was silent. database/sql tries again after this error.
		_ = s.Close()
		return nil, driver.ErrBadConn
	}
	s.hosts, s.generation, s.limit = c.hosts, gen, c.limit
	return s, nil
}

// firstToAccept tries the hosts in turn, beginning with first. lib/pq would wait
// out each silent one, which takes longer than a request has.
func (c connector) firstToAccept(ctx context.Context, first int) (*session, int, error) {
	type attempt struct {
		session *session
		host    int
		err     error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts, decided := make(chan attempt), make(chan struct{})
	defer close(decided)
	try := func(host int) {
		s, err := openSession(ctx, c.hosts.configs[host], &dialer{silence: c.limit + silenceGrace, life: c.hosts.standbyLife})
		select {
		case attempts <- attempt{s, host, err}:
		case <-decided:
			if err == nil {
				_ = s.Close() // Another host was quicker.
			}
		}
	}

	var errs []error
	count := len(c.hosts.configs)
	for started := 0; len(errs) < count; {
		var next <-chan time.Time
		if started < count {
			go try((first + started) % count)
			started++
			next = time.After(min(headStart, statementLimit/time.Duration(count)))
		}
		select {
		case <-next:
		case a := <-attempts:
			if a.err == nil || count == 1 {
				return a.session, a.host, a.err
			}
			errs = append(errs, fmt.Errorf("%s: %w", address(c.hosts.configs[a.host]), a.err))
		}
	}
	return nil, 0, errors.Join(errs...)
}
