package relay

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// maxCallWrites is the most writes in one call, which is all of the largest batch.
const maxCallWrites = 1000

// message is what one server sends another. It is CBOR, because decoding JSON would take a fifth of
// the holder's time. Two releases of one format may exchange it, so a change that the earlier one would
// misread needs a new version in the channels' names.
type message struct {
	From string `cbor:"from"`
	// Clock is the sender's, and Bans the revision of its bans in Unix microseconds. Scope is set if
	// there are asks or offers.
	Clock time.Duration `cbor:"clock"`
	Bans  int64         `cbor:"bans"`
	Scope string        `cbor:"scope,omitempty"`

	Asks    []claim  `cbor:"asks,omitempty"`
	Offers  []claim  `cbor:"offers,omitempty"`
	Calls   []call   `cbor:"calls,omitempty"`
	Answers []answer `cbor:"answers,omitempty"`
	// Working lists the calls that the sender has taken, and not finished.
	Working []uint64 `cbor:"working,omitempty"`

	to    string
	items int
}

// claim says since when its sender has been busy with a lock's target.
type claim struct {
	Key   string `cbor:"key"`
	Since int64  `cbor:"since"`
}

// call is the writes of one request to one target, in order.
type call struct {
	ID uint64 `cbor:"id"`
	// Invitation is the Clock of the holder's last message that invited writes.
	Invitation time.Duration `cbor:"inv"`
	Kind       model.Kind    `cbor:"kind"`
	Target     string        `cbor:"target"`
	// Wait is how long the writes may still wait for their target.
	Wait time.Duration `cbor:"wait"`
	// Kinds is the revision of the sender's definition of the kind, or -1 if it has none.
	Kinds  int64   `cbor:"kinds,omitempty"`
	Writes []write `cbor:"writes"`
}

// write is a likes.Request. At is in Unix nanoseconds, and 0 for the present.
type write struct {
	Backend  bool         `cbor:"backend,omitempty"`
	Member   string       `cbor:"member,omitempty"`
	Reaction string       `cbor:"reaction,omitempty"`
	Effect   model.Effect `cbor:"effect,omitempty"`
	At       int64        `cbor:"at,omitempty"`
	Extent   likes.Extent `cbor:"extent,omitempty"`
}

// answer has a result for each write of a call, unless the holder has declined it.
type answer struct {
	ID       uint64 `cbor:"id"`
	Declined bool   `cbor:"declined,omitempty"`
	// Invites asks for the next writes to that target too.
	Invites bool     `cbor:"invites,omitempty"`
	Results []result `cbor:"results,omitempty"`
	// Spec is the definition of the kind that the results go by, if the caller has another. It says
	// which reactions are private.
	Spec *model.KindSpec `cbor:"spec,omitempty"`

	// again marks the second try to send it.
	again bool
}

// result is a commit.Result.
type result struct {
	Failure    *failure         `cbor:"failure,omitempty"`
	Changed    bool             `cbor:"changed,omitempty"`
	Liked      bool             `cbor:"liked,omitempty"`
	Likes      int64            `cbor:"likes,omitempty"`
	Views      int64            `cbor:"views,omitempty"`
	Parent     string           `cbor:"parent,omitempty"`
	Moderation model.Moderation `cbor:"state,omitempty"`
	Details    *details         `cbor:"details,omitempty"`
}

type details struct {
	Owner  string           `cbor:"owner,omitempty"`
	Tags   []string         `cbor:"tags,omitzero"`
	Counts map[string]int64 `cbor:"counts,omitempty"`
	Mine   []string         `cbor:"mine,omitempty"`
}

// check refuses a message with a write that no route would let through, since the writer and the stores rely on that.
func (m *message) check() error {
	if m.From == "" {
		return errors.New("the message names no sender")
	}
	for i := range m.Calls {
		c := &m.Calls[i]
		if len(c.Writes) == 0 || len(c.Writes) > maxCallWrites {
			return fmt.Errorf("a call has %d writes, and not from 1 to %d", len(c.Writes), maxCallWrites)
		}
		err := cmp.Or(model.CheckKind(string(c.Kind)), model.CheckID("target", c.Target))
		for _, w := range c.Writes {
			err = cmp.Or(err, w.check(len(c.Writes) == 1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w write) check(alone bool) error {
	switch {
	case w.Effect > model.Flip || w.Extent > likes.Everything || (w.Extent != likes.OneCount && !alone):
		return fmt.Errorf("a write may not have the effect %d with the extent %d", w.Effect, w.Extent)
	case w.Effect != model.Keep:
		return cmp.Or(model.CheckReaction("reaction", w.Reaction), model.CheckID("member", w.Member))
	case w.Member != "":
		return model.CheckID("member", w.Member)
	}
	return nil
}

// newCall turns run into a call to the holder. spec may be nil.
func newCall(run []*likes.Request, wait time.Duration, spec *model.KindSpec) call {
	c := call{Kind: run[0].Target.Kind, Target: run[0].Target.ID, Wait: wait, Kinds: -1, Writes: make([]write, len(run))}
	if spec != nil {
		c.Kinds = spec.Revision
	}
	for i, r := range run {
		c.Writes[i] = write{Backend: r.Caller.Backend, Member: r.Caller.Member, Reaction: r.Reaction, Effect: r.Effect, Extent: r.Extent}
		if !r.At.IsZero() {
			c.Writes[i].At = r.At.UnixNano()
		}
	}
	return c
}

// requests is the reverse of newCall.
func (c *call) requests(deadline time.Time) []*likes.Request {
	run := make([]*likes.Request, len(c.Writes))
	for i, w := range c.Writes {
		run[i] = &likes.Request{
			Caller: model.Caller{Backend: w.Backend, Member: w.Member}, Target: model.Target{Kind: c.Kind, ID: c.Target},
			Reaction: w.Reaction, Effect: w.Effect, Extent: w.Extent, Deadline: deadline,
		}
		if w.At != 0 {
			run[i].At = time.Unix(0, w.At)
		}
	}
	return run
}

// newAnswer turns the results of run into the answer to c.
func newAnswer(c *call, run []*likes.Request) answer {
	a := answer{ID: c.ID, Results: make([]result, len(run))}
	for i, request := range run {
		r := &request.Result
		if r.Err != nil {
			a.Results[i].Failure = newFailure(r.Err)
			continue
		}
		a.Results[i] = result{Changed: r.Changed, Liked: r.Liked, Likes: r.Likes, Views: r.Views, Parent: r.Parent, Moderation: r.Moderation}
		if r.Details == nil {
			continue
		}
		d := &details{Counts: r.Counts, Mine: r.Mine}
		if a.Results[i].Details = d; request.Extent == likes.Everything {
			d.Owner, d.Tags = r.Owner, r.Tags // A batch shows none, and would carry them with each of its writes.
		}
		if r.Spec != nil && r.Spec.Revision != c.Kinds {
			a.Spec = r.Spec
		}
	}
	return a
}

// deliver is the reverse of newAnswer. spec is the one that newCall was given.
func (a *answer) deliver(run []*likes.Request, spec *model.KindSpec) {
	for i, request := range run {
		r := &a.Results[i]
		if r.Failure != nil {
			request.Result = commit.Result{Err: r.Failure.toError(request.Target)}
			continue
		}
		request.Result = commit.Result{Changed: r.Changed, State: model.State{
			ID: request.Target.ID, Likes: r.Likes, Views: r.Views, Parent: r.Parent, Moderation: r.Moderation, Liked: r.Liked,
		}}
		if d := r.Details; d != nil {
			request.Result.Details = &model.Details{
				Labels: model.Labels{Owner: d.Owner, Tags: d.Tags}, Counts: d.Counts, Mine: d.Mine, Spec: cmp.Or(a.Spec, spec),
			}
		}
	}
}
