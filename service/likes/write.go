package likes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/ban"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/kinds"
	"github.com/likelock/likelock/service/model"
)

// WriteConfig is the settings that writes depend on.
type WriteConfig struct {
	Mode model.Mode
	// LockWait is how long a write waits for its target.
	LockWait time.Duration
	// NeedsRedis refuses durable writes while Redis is unreachable.
	NeedsRedis bool
	// AutoCreate lets a like or view from the backend create its target.
	AutoCreate bool
	// Keys names the targets' locks.
	Keys redisx.Keys
	// OnBatch, unless nil, is told the size of each batch.
	OnBatch func(size int)
}

// Request is one change of a reaction or one view, and who asks for it.
type Request struct {
	Caller model.Caller
	Target model.Target
	// Reaction is empty for a view, and Effect is then Keep.
	Reaction string
	Effect   model.Effect
	// At is the time of a new reaction. Zero is the present.
	At     time.Time
	Extent Extent
	// Deadline is when the request stops waiting for its target.
	Deadline time.Time

	// Result is set by Write.
	Result commit.Result
}

// IsView says whether r is a view.
func (r *Request) IsView() bool { return r.Effect == model.Keep }

// Stores is where writes go.
type Stores struct {
	Durable commit.Store
	// Buffered is nil in durable mode.
	Buffered commit.Store
}

// Writer applies reactions and views. Its caller takes each through three steps:
// it enters Admission, takes the target's lock as lock.go describes, and calls Write.
// Package relay may have another server take the last two.
type Writer struct {
	Admission commit.Admission

	config     WriteConfig
	committers *committers
	rules      rules
	reader     *Reader
	breaker    *guard.Breaker
}

// NewWriter returns a writer, which must be stopped.
func NewWriter(stores Stores, reader *Reader, bans *ban.Bans, breaker *guard.Breaker, config WriteConfig) *Writer {
	rules := rules{kinds: reader.kinds, Bans: bans}
	shared := commit.Shared{Slots: commit.NewSlots(), Rules: rules, OnBatch: config.OnBatch}
	return &Writer{
		config: config, rules: rules, reader: reader, breaker: breaker,
		committers: &committers{stores: stores, shared: shared, bufferedRules: bufferedRules{rules}, running: map[committerKey]*commit.Committer{}},
	}
}

// Stop returns when all writes have been answered.
func (w *Writer) Stop() { w.committers.stop() }

// Write applies requests in order, and gives each its Result: the target as it
// stood right after that write, or an error. They must be for one target, and all
// need the lock or none. Only a request that comes alone may ask for more than OneCount.
func (w *Writer) Write(ctx context.Context, requests ...*Request) {
	first := requests[0]
	var other *model.State
	if w.spansStores(first) {
		// Read before writing. A read that failed afterwards could no longer say that nothing was applied.
		if other, first.Result.Err = w.readFromOtherStore(ctx, first); first.Result.Err != nil {
			return
		}
	}
	for pending := requests; len(pending) > 0; {
		w.commit(ctx, pending)
		failed := slices.IndexFunc(pending, func(r *Request) bool { return commit.Failed(r.Result.Err) })
		if failed < 0 {
			break
		}
		if pending = pending[failed:]; !errors.Is(pending[0].Result.Err, model.ErrStale) {
			// A later request may have been judged before this one failed. That judgement does not stand.
			for _, r := range pending[1:] {
				if model.Refused(r.Result.Err) || errors.Is(r.Result.Err, model.ErrStale) {
					r.Result.Err = commit.ErrAfterFailure
				}
			}
			break
		}
		// Neither that one nor those after it were applied, so all can be tried again.
		if err := w.rules.refresh(ctx); err != nil {
			FailAll(pending, err)
			break
		}
	}
	if other != nil && first.Result.Err == nil {
		w.merge(first, other)
	}
}

// FailAll gives err to the first of requests, and tells the rest that they were not tried.
func FailAll(requests []*Request, err error) {
	for _, r := range requests {
		r.Result, err = commit.Result{Err: err}, commit.ErrAfterFailure
	}
}

// commit makes one try.
func (w *Writer) commit(ctx context.Context, requests []*Request) {
	var (
		writes = make([]commit.Write, 0, len(requests))
		sent   = make([]*Request, 0, len(requests))
		spec   *model.KindSpec
		find   = w.rules.kinds.Finder(ctx)
	)
	for i, r := range requests {
		write, kind, err := w.describe(r, find)
		if commit.Failed(err) {
			FailAll(requests[i:], err)
			break
		}
		if r.Result.Err = err; err == nil {
			writes, sent, spec = append(writes, write), append(sent, r), cmp.Or(kind, spec)
		}
	}
	if len(sent) == 0 {
		return
	}
	for i, result := range w.committers.get(sent[0].Target.Kind, w.buffered(sent[0])).Write(ctx, writes...) {
		if sent[i].Result = result; result.Details != nil {
			result.Spec = spec
		}
	}
}

// describe checks r against the kinds, and converts it for the committer.
func (w *Writer) describe(r *Request, find kinds.Finder) (write commit.Write, spec *model.KindSpec, err error) {
	write = commit.Write{Target: r.Target, Caller: r.Caller, Effect: r.Effect, At: r.At, Create: w.mayCreate(r), Deadline: r.Deadline}
	if w.buffered(r) {
		// Refuse now if Redis is down. A script that was sent and not answered
		// may still have run, and the caller would get 504.
		return write, nil, w.breaker.Err()
	}
	isOther := !r.IsView() && !r.Target.Kind.IsLike(r.Reaction)
	if r.Target.Kind.BuiltIn() && !isOther && r.Extent != Everything {
		return write, nil, nil // Built-in likes and views do not depend on the kind's definition.
	}

	if spec, err = find(r.Target.Kind, r.Reaction); err != nil {
		return write, nil, err
	}
	write.KindsRevision, write.Detailed = spec.Revision, r.Extent == Everything
	if isOther {
		reaction, _ := spec.Reaction(r.Reaction) // find has checked it.
		write.Other, write.Replaces = reaction.Name, spec.Replaces(reaction)
	}
	return write, spec, nil
}

func (w *Writer) mayCreate(r *Request) bool {
	return w.config.AutoCreate && r.Caller.Backend && r.Effect != model.Unlike
}

// Ready is nil if the writer can take likes. ping checks PostgreSQL.
func (w *Writer) Ready(ctx context.Context, ping func(context.Context) error) error {
	err := w.breaker.Err()
	if w.config.Mode.LikesBuffered || (err != nil && w.config.NeedsRedis) {
		return err
	}
	return ping(ctx)
}
