package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/likelock/likelock/app/test/apptest"
)

type verb string

const (
	like    verb = "like"
	unlike  verb = "unlike"
	toggle  verb = "toggle"
	view    verb = "view"
	read    verb = "read"
	didLike verb = "did like"
	create  verb = "create"
	remove  verb = "delete"
	erase   verb = "erase"
	load    verb = "import"
	// loss is no call. It stands for a time in which buffered writes may be lost.
	loss verb = "loss"
)

// verdict is what a reply promises about its call.
type verdict string

const (
	answered verdict = ""
	never    verdict = "never"
	maybe    verdict = "maybe"
)

// instant is the time since the episode began.
type instant = time.Duration

type reply struct {
	Liked     bool `json:"liked"`
	Changed   bool `json:"changed"`
	LikeCount int  `json:"like_count"`
	ViewCount int  `json:"view_count"`
}

// call is one request and what came of it.
type call struct {
	Client, Server int
	Target         apptest.Target
	Verb           verb
	Member         int
	Began, Ended   instant

	Status  int // 0 without a reply
	Verdict verdict
	reply
	// Unchecked is how many views fell within a loss.
	Unchecked int `json:",omitzero"`
}

func (c call) String() string {
	return fmt.Sprintf("%s by %d on server %d: %d %s %+v", c.Verb, c.Member, c.Server, c.Status, c.Verdict, c.reply)
}

func (c call) writes() bool { return c.Verb != read && c.Verb != didLike }

func (c call) acknowledged() bool { return c.writes() && c.Status/100 == 2 }

// judge fills in what r says of the call.
func (c *call) judge(r apptest.Reply) error {
	var network *net.OpError
	switch c.Status = r.Status; {
	case errors.As(r.Err, &network) && network.Op == "dial":
		c.Verdict = never
	case r.Err != nil:
		c.Status, c.Verdict = 0, maybe
	case r.Status == 500 || r.Status == 504:
		c.Verdict = maybe
	case r.Status == 503:
		c.Verdict = never
	case r.Status == 200:
		return json.Unmarshal(r.Body, &c.reply)
	case r.Status != 201 && r.Status != 204 && r.Status != 404:
		return fmt.Errorf("no promise allows %s", r)
	}
	return nil
}

// history is the calls of one episode.
type history struct {
	start time.Time
	mu    sync.Mutex
	calls []call
}

func (h *history) now() instant { return time.Since(h.start) }

func (h *history) add(c call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, c)
}

// where gives the calls so far that match.
func (h *history) where(match func(call) bool) []call {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []call
	for _, c := range h.calls {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

// operations puts one target's calls to Porcupine. A write that may have been
// applied never returns, so it may take effect at any later time.
func operations(calls []call) (ops []porcupine.Operation) {
	for _, c := range calls {
		op := porcupine.Operation{ClientId: c.Client, Input: c, Call: int64(c.Began), Return: int64(c.Ended)}
		if c.Verdict == maybe && c.Status/100 != 2 {
			op.Return = math.MaxInt32 * int64(time.Second)
		}
		if c.Verdict == answered || (c.Verdict == maybe && c.writes()) {
			ops = append(ops, op)
		}
	}
	return ops
}

// withLoss weakens one target's calls to buffered mode's promise. Between from
// and to, the target may fall back, but not behind the views that were flushed.
func withLoss(calls []call, from, to instant, flushedViews int) []call {
	gap := call{Verb: loss, Began: from, Ended: to, reply: reply{ViewCount: flushedViews}}
	var kept []call
	for _, c := range calls {
		switch {
		case c.Ended < from || c.Began > to || c.Verdict == never:
			kept = append(kept, c)
		case c.Began < from || c.Ended > to || c.Verdict == maybe:
			c.Status, c.Verdict = 0, maybe
			kept = append(kept, c)
		case c.Verb == view:
			gap.Unchecked++
		}
	}
	return slices.Concat(kept, []call{gap})
}
