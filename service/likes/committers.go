package likes

import (
	"maps"
	"slices"
	"sync"

	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/model"
)

// committers has a committer for each kind and store that has been written to.
type committers struct {
	stores Stores
	shared commit.Shared

	mu      sync.Mutex
	running map[committerKey]*commit.Committer
	stopped bool
}

type committerKey struct {
	kind     model.Kind
	buffered bool
}

func (c *committers) get(kind model.Kind, buffered bool) *commit.Committer {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := committerKey{kind, buffered}
	if c.running[key] == nil {
		store := c.stores.Durable
		if buffered {
			store = c.stores.Buffered
		}
		if c.running[key] = commit.Start(kind, store, c.shared); c.stopped {
			c.running[key].Stop() // So it refuses the write, as the others do.
		}
	}
	return c.running[key]
}

func (c *committers) stop() {
	c.mu.Lock()
	c.stopped = true
	running := slices.Collect(maps.Values(c.running))
	c.mu.Unlock()
	for _, committer := range running {
		committer.Stop()
	}
}
