package pg

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"
)

// standbyLifetime is how long a connection to a standby is kept. One that has
// been promoted still answers, so only a new connection finds the new standby.
const standbyLifetime = time.Minute

// Standby is the URL of one or more standbys. It is not safe for concurrent use.
type Standby struct {
	// Warnings says where the URL could not be followed to the letter.
	Warnings []string

	// configs has one element for each host.
	configs []pq.Config
}

// ParseStandby reads rawURL, and does not connect. Its errors never hold the password.
func ParseStandby(rawURL string) (*Standby, error) {
	config, warnings, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	if len(config.Multi) > 0 && !strings.Contains(rawURL, "target_session_attrs=") {
		config.TargetSessionAttrs = pq.TargetSessionAttrsStandby
	}
	return &Standby{Warnings: warnings, configs: newHosts(config).configs}, nil
}

// StandbyPools is connections to a standby that can all be broken off at once.
type StandbyPools struct {
	// Lists is like DB.Lists. Checks has a connection that lists cannot take.
	Lists, Checks *Pool

	cancel context.CancelFunc
}

// Open returns pools that connect when they are first used. Each call prefers the
// next host of the URL, so that one which answers but lags is not chosen for ever.
func (s *Standby) Open() *StandbyPools {
	life, cancel := context.WithCancel(context.Background())
	h := &hosts{configs: s.configs, standbyLife: life}
	h.current.Store(&generation{})
	s.configs = slices.Concat(s.configs[1:], s.configs[:1])

	open := func(size int) *Pool {
		pool := newPool(h, size, statementLimit, statementLimit)
		pool.db.SetConnMaxLifetime(standbyLifetime)
		return pool
	}
	return &StandbyPools{Lists: open(listConns), Checks: open(1), cancel: cancel}
}

// Close closes every connection. Work that is under way fails at once, even if the standby is silent.
func (p *StandbyPools) Close() {
	p.cancel()
	_, _ = p.Lists.db.Close(), p.Checks.db.Close() // Nothing is left to save.
}
