package chaos

import (
	"bytes"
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
	// moderate sets a target's state, and creates the target if it is missing. inspect reads the state.
	moderate verb = "set state"
	inspect  verb = "read state"
	// loss is no call. It stands for a time in which writes may be lost.
	loss verb = "loss"
)

// moderation is a target's state.
type moderation string

const (
	open   moderation = "open"
	locked moderation = "locked"
	hidden moderation = "hidden"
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

// reply is what an answer says of a target. A vote up goes by the name of a like.
type reply struct {
	Liked     bool       `json:"liked"`
	Changed   bool       `json:"changed"`
	LikeCount int        `json:"like_count"`
	ViewCount int        `json:"view_count"`
	Downed    bool       `json:"downed,omitzero"`
	DownCount int        `json:"down_count,omitzero"`
	State     moderation `json:"state,omitzero"`
}

// call is one request, or one write of a batch, and what came of it.
type call struct {
	Client, Server int
	Target         apptest.Target
	Verb           verb
	Member         int
	Began, Ended   instant
	// Down makes a like or an unlike apply to the vote down.
	Down bool `json:",omitzero"`
	// Token sends the member's token in place of the API key.
	Token bool `json:",omitzero"`
	// To is the state that moderate sets.
	To moderation `json:",omitzero"`

	Batched bool `json:",omitzero"`
	// Place is the position among the batch's answered writes to this target, and More says that one follows.
	Place uint8 `json:",omitzero"`
	More  bool  `json:",omitzero"`

	Status  int // 0 without a reply
	Verdict verdict
	// Failure is the body of a 5xx reply.
	Failure string `json:",omitzero"`
	reply
	// Unchecked is how many views fell within a loss.
	Unchecked int `json:",omitzero"`
	// Durable says that a loss is of what PostgreSQL had, which includes votes and states.
	Durable bool `json:",omitzero"`
	// StateOnly says that the call fell within a loss, so that it tells of nothing but the target's state.
	StateOnly bool `json:",omitzero"`
}

func (c call) String() string {
	what := string(c.Verb)
	for _, note := range []struct {
		applies bool
		text    string
	}{{c.Down, "(down)"}, {c.To != "", string(c.To)}, {c.Token, "with a token"}, {c.Batched, "in a batch"}} {
		if note.applies {
			what += " " + note.text
		}
	}
	return fmt.Sprintf("%s by %d on server %d: %d %s %+v%s", what, c.Member, c.Server, c.Status, c.Verdict, c.reply, c.Failure)
}

func (c call) writes() bool { return c.Verb != read && c.Verb != didLike && c.Verb != inspect }

func (c call) reacts() bool { return c.Verb == like || c.Verb == unlike || c.Verb == toggle }

// acknowledged leaves out changes of state, which do not show that a target takes reactions and views.
func (c call) acknowledged() bool { return c.writes() && c.Verb != moderate && c.Status/100 == 2 }

// judge fills in what r says of the call.
func (c *call) judge(r apptest.Reply) error {
	if r.Status >= 500 {
		c.Failure = string(r.Body)
	}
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
		return c.decode(r.Body)
	case r.Status == 409 && bytes.Contains(r.Body, []byte(`"target_locked"`)):
	case r.Status != 201 && r.Status != 204 && r.Status != 404:
		return fmt.Errorf("no promise allows %s", r)
	}
	return nil
}

// decode reads the reply of any route, or one result of a batch.
func (c *call) decode(body []byte) error {
	var other struct {
		Reactions map[string]int `json:"reactions"`
		Mine      []string       `json:"mine"`
		Count     int            `json:"count"`
	}
	err := errors.Join(json.Unmarshal(body, &c.reply), json.Unmarshal(body, &other))
	switch {
	case c.Batched && c.Verb == view:
		c.ViewCount = other.Count
	case c.Batched && c.Down:
		c.DownCount = other.Count
	case c.Batched:
		c.LikeCount = other.Count
	case c.Target.Kind == votedKind:
		c.LikeCount, c.DownCount = other.Reactions["up"], other.Reactions["down"]
		c.Liked, c.Downed = slices.Contains(other.Mine, "up"), slices.Contains(other.Mine, "down")
	}
	return err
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
// applied never returns, so it may take effect at any later time that the model allows.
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

// withLoss weakens one target's calls to what is promised when writes are lost.
// During gap the target may fall back, but not behind the views that were flushed.
// Its state holds throughout, unless the loss is of durable writes.
func withLoss(calls []call, gap call) []call {
	from, to := gap.Began, gap.Ended
	var kept []call
	for _, c := range calls {
		switch {
		case c.Ended < from || c.Began > to || c.Verdict == never || (c.Verb == moderate && !gap.Durable):
			kept = append(kept, c)
		case c.Began < from || c.Ended > to || c.Verdict == maybe:
			c.Status, c.Verdict = 0, maybe
			kept = append(kept, c)
		case c.Verb == view:
			gap.Unchecked++
		case !gap.Durable && (c.Token || c.Status == 409 || c.added()):
			c.StateOnly = true
			kept = append(kept, c)
		}
	}
	return slices.Concat(kept, []call{gap})
}
