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
	// bufferedRules takes the place of shared.Rules for the buffered store.
	bufferedRules commit.Rules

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
		store, shared := c.stores.Durable, c.shared
		if buffered {
			store, shared.Rules = c.stores.Buffered, c.bufferedRules
		}
		if c.running[key] = commit.Start(kind, store, shared); c.stopped {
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
