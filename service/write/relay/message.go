package relay

import (
	"cmp"
	"errors"
	"fmt"
	"time"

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

// write is a model.Write. At is in Unix nanoseconds, and 0 for the present.
type write struct {
	Backend  bool         `cbor:"backend,omitempty"`
	Guest    bool         `cbor:"guest,omitempty"`
	Member   string       `cbor:"member,omitempty"`
	Reaction string       `cbor:"reaction,omitempty"`
	Effect   model.Effect `cbor:"effect,omitempty"`
	At       int64        `cbor:"at,omitempty"`
	Needs    model.Parts  `cbor:"needs,omitempty"`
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

// result is a model.Result.
type result struct {
	Failure *failure         `cbor:"failure,omitempty"`
	Changed bool             `cbor:"changed,omitempty"`
	Views   int64            `cbor:"views,omitempty"`
	Counts  map[string]int64 `cbor:"counts,omitempty"`
	Mine    []string         `cbor:"mine,omitempty"`
	// Details is set only if the write needs it. Most replies show none of it.
	Details *details `cbor:"details,omitempty"`
}

type details struct {
	State    model.State  `cbor:"state"`
	OwnState model.State  `cbor:"own_state"`
	Parent   model.Target `cbor:"parent,omitzero"`
	Owner    string       `cbor:"owner,omitempty"`
	Tags     []string     `cbor:"tags,omitzero"`
	// Created is in Unix microseconds, and 0 if it is not known.
	Created int64 `cbor:"created,omitempty"`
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
	case w.Effect > model.Toggle || w.Needs > model.AllParts || (w.Needs != 0 && !alone):
		return fmt.Errorf("a write may not have the effect %d and need the parts %d", w.Effect, w.Needs)
	case w.Effect != model.View:
		if name, err := model.ParseReaction(w.Reaction); err != nil || name != w.Reaction {
			return fmt.Errorf("%.80q is not the stored name of a reaction", w.Reaction)
		}
		return model.CheckID("member", w.Member)
	case w.Member != "":
		return model.CheckID("member", w.Member)
	}
	return nil
}

// newCall turns run into a call to the holder. spec may be nil.
func newCall(run []*model.Write, wait time.Duration, spec *model.KindSpec) call {
	c := call{Kind: run[0].Target.Kind, Target: run[0].Target.ID, Wait: wait, Kinds: -1, Writes: make([]write, len(run))}
	if spec != nil {
		c.Kinds = spec.Revision
	}
	for i, w := range run {
		c.Writes[i] = write{
			Backend: w.Caller.Backend, Guest: w.Caller.Guest, Member: w.Caller.Member, Reaction: w.Reaction, Effect: w.Effect, Needs: w.Needs,
		}
		if !w.At.IsZero() {
			c.Writes[i].At = w.At.UnixNano()
		}
	}
	return c
}

// writes is the reverse of newCall.
func (c *call) writes(deadline time.Time) []*model.Write {
	run := make([]*model.Write, len(c.Writes))
	for i, w := range c.Writes {
		run[i] = &model.Write{
			Caller: model.Caller{Backend: w.Backend, Guest: w.Guest, Member: w.Member}, Target: model.Target{Kind: c.Kind, ID: c.Target},
			Reaction: w.Reaction, Effect: w.Effect, Needs: w.Needs, Deadline: deadline, Relayed: true,
		}
		if w.At != 0 {
			run[i].At = time.Unix(0, w.At)
		}
	}
	return run
}

// newAnswer turns the results of run into the answer to c.
func newAnswer(c *call, run []*model.Write) answer {
	a := answer{ID: c.ID, Results: make([]result, len(run))}
	for i, w := range run {
		r := &w.Result
		if r.Err != nil {
			a.Results[i].Failure = newFailure(r.Err)
			continue
		}
		a.Results[i] = result{Changed: r.Changed, Views: r.Views, Counts: r.Counts, Mine: r.Mine}
		if w.Needs&model.OtherParts != 0 {
			a.Results[i].Details = &details{State: r.State, OwnState: r.OwnState, Parent: r.Parent, Owner: r.Owner, Tags: r.Tags}
			if !r.CreatedAt.IsZero() {
				a.Results[i].Details.Created = r.CreatedAt.UnixMicro()
			}
		}
		if r.Spec.Revision != c.Kinds {
			a.Spec = r.Spec
		}
	}
	return a
}

// deliver is the reverse of newAnswer. spec is the one that newCall was given.
func (a *answer) deliver(run []*model.Write, spec *model.KindSpec) {
	for i, w := range run {
		r := &a.Results[i]
		if r.Failure != nil {
			w.Result = model.Result{Err: r.Failure.toError(w.Target)}
			continue
		}
		target := model.Snapshot{Target: w.Target, Views: r.Views, Counts: r.Counts, Mine: r.Mine, Spec: cmp.Or(a.Spec, spec)}
		if d := r.Details; d != nil {
			target.State, target.OwnState, target.Parent, target.Owner, target.Tags = d.State, d.OwnState, d.Parent, d.Owner, d.Tags
			if d.Created != 0 {
				target.CreatedAt = time.UnixMicro(d.Created).UTC()
			}
		}
		w.Result = model.Result{Snapshot: target, Changed: r.Changed}
	}
}
