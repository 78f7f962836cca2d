package commit

import (
	"context"
	"sync"
	"time"

	"github.com/likelock/likelock/service/model"
)

// ErrAfterFailure is the error of a write that was not tried, because an earlier one of its caller failed.
var ErrAfterFailure = model.OverloadedError("an earlier write to this target failed, so this one was not tried")

// Write is one change of a member's reaction, or one view.
type Write struct {
	Target model.Target
	// Caller's Member may be empty for a view.
	Caller model.Caller
	// Effect is Keep for a view.
	Effect model.Effect
	// Other names the reaction that Effect applies to. It is empty for a view, and for the
	// built-in like of a board or comment, which has tables of its own.
	Other string
	// Replaces lists the reactions that adding Other takes away.
	Replaces []string
	// At is the time of a new reaction. Zero is the present.
	At time.Time

	// Detailed asks for the Details of the result. A write with Other always gets them.
	Detailed bool
	// KindsRevision, unless 0, is the revision of the kind definitions that the write was checked
	// against. The write fails with ErrStale if they have changed since.
	KindsRevision int64
	// Create makes the target if it does not exist.
	Create bool
	// Deadline is when the write stops waiting for its turn.
	Deadline time.Time
}

// Result is the target right after a Write, or why that failed.
type Result struct {
	model.State
	// Changed says whether the write added or removed its reaction.
	Changed bool
	Err     error
}

// Write applies writes, which are for one target, in order, and in a batch with
// whatever else is waiting. After one has failed, as opposed to being refused by
// a rule, those that did not share its batch get ErrAfterFailure.
//
// A write is never applied if ctx has ended or its deadline has passed when its
// turn comes. Once it is in a batch, Write waits for the outcome whatever becomes of ctx.
func (c *Committer) Write(ctx context.Context, writes ...Write) []Result {
	results := make([]Result, 0, len(writes))
	for len(results) < len(writes) {
		ops, call := newOps(ctx, writes[len(results):])
		c.submit(ops)
		call.done.Wait()
		for i := range ops {
			result := ops[i].result
			if heldUp(result.Err) {
				if result = c.writeAlone(ctx, *ops[i].Write); !Failed(result.Err) {
					results = append(results, result)
					break // Submit the later ones again. None of them was applied.
				}
			}
			results = append(results, result)
		}
	}
	return results
}

// Failed says whether err keeps a caller's later writes to the same target from being tried.
func Failed(err error) bool { return err != nil && !model.Refused(err) }

// call is what the ops of one Write have in common.
type call struct {
	ctx  context.Context // It ends when the caller goes away.
	done sync.WaitGroup
	// firstFailed is the index of the first op that has failed, or else the number
	// of ops. Only the goroutine that has the target in flight uses it.
	firstFailed int
}

// op is a Write that waits for its result. From submit until finish only the
// committer touches it, so a request cannot give up on a write that is being applied.
type op struct {
	*Write
	call *call
	// index is the op's position in its call.
	index int
	// slot is the member's position in the batch's Change.
	slot int
	// mayNotAdd, unless nil, is the refusal if the op turns out to add its reaction.
	mayNotAdd error
	result    Result
}

func newOps(ctx context.Context, writes []Write) ([]op, *call) {
	ops, call := make([]op, len(writes)), &call{ctx: ctx, firstFailed: len(writes)}
	call.done.Add(len(ops))
	for i := range writes {
		ops[i] = op{Write: &writes[i], call: call, index: i}
	}
	return ops, call
}

func (o *op) finish(err error) {
	o.result.Err = err
	if Failed(err) {
		o.call.firstFailed = min(o.call.firstFailed, o.index)
	}
	o.call.done.Done()
}

// check says why the op must not go into a batch now, if it must not.
func (o *op) check(now time.Time, seen model.Revisions, rules Rules) error {
	switch {
	case o.call.firstFailed < o.index:
		return ErrAfterFailure
	case now.After(o.Deadline):
		return model.ErrWaitedTooLong
	case o.KindsRevision != 0 && o.KindsRevision != seen.Kinds:
		return model.ErrStale
	}
	// A banned member may still take a reaction back, which a toggle may turn out to do.
	if o.mayNotAdd = rules.Banned(o.Caller.Member); o.mayNotAdd != nil && o.Effect&model.Unlike == 0 {
		return o.mayNotAdd
	}
	return o.call.ctx.Err()
}
