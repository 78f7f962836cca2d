package pg

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
)

// reconnectInterval is how often sessions are replaced while the database is read-only.
const reconnectInterval = time.Second

// hosts is the hosts of a URL, and which of them is in use. All pools share it.
// A process uses one host at a time, so that after a failover it never reads
// from the old primary while it writes to the new one.
type hosts struct {
	configs []pq.Config
	current atomic.Pointer[generation]
	// diskFull is when PostgreSQL last reported a full disk.
	diskFull atomic.Pointer[time.Time]
	// standbyLife is nil for a primary. For standbys, it ends when their pools are closed.
	standbyLife context.Context
}

// generation is a set of sessions with one host. Once another has replaced it,
// none of them is used again.
type generation struct {
	host  int
	began time.Time
}

func newHosts(config pq.Config) *hosts {
	others := config.Multi
	config.Multi = nil
	h := &hosts{configs: []pq.Config{config}}
	for _, other := range others {
		config.Host, config.Hostaddr, config.Port = other.Host, other.Hostaddr, other.Port
		h.configs = append(h.configs, config)
	}
	if config.LoadBalanceHosts == pq.LoadBalanceHostsRandom {
		rand.Shuffle(len(h.configs), func(i, j int) { h.configs[i], h.configs[j] = h.configs[j], h.configs[i] })
	}
	h.current.Store(&generation{})
	return h
}

func address(config pq.Config) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

func (h *hosts) String() string {
	addresses := make([]string, len(h.configs))
	for i, config := range h.configs {
		addresses[i] = address(config)
	}
	return strings.Join(addresses, ",")
}

// retire has all sessions of old replaced. A young generation stays, or a flood
// of refused writes would become a flood of new connections.
func (h *hosts) retire(old *generation) {
	if time.Since(old.began) >= reconnectInterval {
		h.current.CompareAndSwap(old, &generation{host: old.host, began: time.Now()})
	}
}
