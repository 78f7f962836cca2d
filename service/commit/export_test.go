package commit

const SlowSlots = slowSlots

func (c *Committer) InFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queues)
}
