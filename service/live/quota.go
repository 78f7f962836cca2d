package live

import "github.com/likelock/likelock/service/model"

// These are the resources that streams use, as indexes into usage and limits.
const (
	streams = iota
	watchedTargets
	requestBytes
	resources
)

// usage is an amount of each resource.
type usage [resources]int

// limits has the most of each resource on one server, and the most for one
// caller without the API key. That share depends on which quarter of the total
// is in use. It shrinks as the server fills, so that it takes more than a
// thousand callers to use up any resource.
var limits = [resources]struct {
	unit   string
	total  int
	shares [4]int
}{
	streams:        {"event streams", 10_000, [4]int{10, 10, 3, 1}},
	watchedTargets: {"targets in event streams", 100_000, [4]int{2000, 600, 200, 20}},
	requestBytes:   {"bytes in the requests of event streams", 64 << 20, [4]int{2 << 20, 256 << 10, 64 << 10, 16 << 10}},
}

// quota keeps a server's streams within limits. The Poller's mutex guards it.
type quota struct {
	server  usage
	callers map[model.Caller]usage
}

// take admits a stream, or refuses it at a limit. uses is charged to the caller, and adds to
// the server. adds leaves out the targets that another stream already watches.
func (q *quota) take(caller model.Caller, uses, adds usage) error {
	held, server := q.callers[caller], q.server
	for r, limit := range limits {
		held[r] += uses[r]
		if adds[r] == 0 {
			continue
		}
		if server[r] += adds[r]; server[r] > limit.total {
			return model.Overloadedf("a server may have at most %d %s", limit.total, limit.unit)
		}
		share := limit.shares[q.server[r]*len(limit.shares)/limit.total]
		if !caller.Backend && held[r] > share {
			return caller.OverSharef("at this server's present load, a caller may have at most %d %s", share, limit.unit)
		}
	}
	q.callers[caller], q.server = held, server
	return nil
}

// release undoes take. frees leaves out the targets that others still watch.
func (q *quota) release(caller model.Caller, uses, frees usage) {
	held := q.callers[caller]
	for r := range resources {
		held[r] -= uses[r]
		q.server[r] -= frees[r]
	}
	if q.callers[caller] = held; held[streams] == 0 {
		delete(q.callers, caller)
	}
}

// Streams is the number of streams that are open.
func (p *Poller) Streams() int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.quota.server[streams]
}
