package commit

import (
	"github.com/likelock/likelock/service/model"
)

const SlowSlots = slowSlots

func (c *Committer) InFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queues)
}

type NoRules struct{}

func (NoRules) Revisions() model.Revisions { return model.Revisions{} }
func (NoRules) Banned(string) error        { return nil }
