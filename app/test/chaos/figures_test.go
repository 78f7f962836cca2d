package chaos

import (
	"fmt"
	"time"
)

// figures sums up episodes.
type figures struct {
	faults, calls, acknowledged, refused, unsure int
	// afterServer is the longest that a target took no write, around a server's fault.
	afterServer time.Duration
	// afterStore is the longest from a store's return until every server wrote to every target.
	afterStore time.Duration
	slowest    time.Duration
}

func (e *episode) measure(faults []fault) {
	f := &e.figures
	f.faults = len(faults)
	for _, c := range e.where(func(call) bool { return true }) {
		f.calls++
		switch {
		case c.acknowledged():
			f.acknowledged++
		case c.writes() && c.Verdict == never:
			f.refused++
		case c.writes() && c.Verdict == maybe:
			f.unsure++
		}
		if c.Client != ownClient {
			f.slowest = max(f.slowest, c.Ended-c.Began)
		}
	}
	if len(faults) > 1 || faults[0].part != partServer {
		return
	}
	for _, target := range e.targets() {
		writes := e.where(func(c call) bool { return c.Target == target && c.acknowledged() })
		for i := 1; i < len(writes); i++ {
			f.afterServer = max(f.afterServer, writes[i].Ended-writes[i-1].Ended)
		}
	}
}

func (f figures) String() string {
	return fmt.Sprintf("%d faults; %d calls, writes: %d acknowledged, %d refused, %d unsure; "+
		"longest pause: %d ms around a server's fault, %d ms after a store's return; slowest call %d ms",
		f.faults, f.calls, f.acknowledged, f.refused, f.unsure,
		f.afterServer.Milliseconds(), f.afterStore.Milliseconds(), f.slowest.Milliseconds())
}
