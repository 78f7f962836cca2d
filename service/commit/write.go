package commit

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/likelock/likelock/service/model"
)

// Write is one like, unlike, toggle or view.
type Write struct {
	Target model.Target
	// Member may be empty for a view.
	Member string
	// Effect is Keep for a view.
	Effect model.Effect
	View   bool
	// Create makes the target if it does not exist.
	Create bool
	// Deadline is when the write stops waiting for its turn.
	Deadline time.Time
}

// Result is the target right after a Write.
type Result struct {
	model.State
	// Changed says whether the write added or removed a like.
	Changed bool
}

// Write applies w, in a batch with whatever else is waiting. If ctx has ended
// or the deadline has passed when its turn comes, it is never applied. Once it
// is in a batch, Write waits for the outcome whatever becomes of ctx.
func (c *Committer) Write(ctx context.Context, w Write) (Result, error) {
	op := &op{Write: w, ctx: ctx}
	op.done.Add(1)
	c.submit(op)
	op.done.Wait()
	if errors.Is(op.err, model.ErrMissing) {
		return Result{}, model.NotFoundError{Target: w.Target}
	}
	return op.result, op.err
}

// op is a Write that waits for its result. From submit until finish only the committer
// touches it, so a request cannot give up on a write that is being applied.
type op struct {
	Write
	ctx context.Context // It ends when the caller goes away.
	// slot is the member's position in the batch's Change.
	slot int

	done   sync.WaitGroup
	result Result
	err    error
}

func (o *op) finish(err error) {
	o.err = err
	o.done.Done()
}

// expired says why the op must not be started any more, if it must not.
func (o *op) expired(now time.Time) error {
	if now.After(o.Deadline) {
		return model.ErrWaitedTooLong
	}
	return o.ctx.Err()
}

// fold turns one target's ops into their net change.
func fold(ops []*op) *model.Change {
	change := &model.Change{ID: ops[0].Target.ID, Members: make([]model.MemberChange, 0, len(ops))}
	slots := make(map[string]int, len(ops))
	for _, op := range ops {
		change.Create = change.Create || op.Create
		if op.View {
			change.Views++
		}
		if op.Member == "" {
			continue
		}
		slot, seen := slots[op.Member]
		if !seen {
			slot = len(change.Members)
			slots[op.Member] = slot
			change.Members = append(change.Members, model.MemberChange{ID: op.Member})
		}
		op.slot = slot
		change.Members[slot].Effect = change.Members[slot].Effect.Then(op.Effect)
	}
	return change
}

// answer replays ops from the state before their change, and finishes each
// with the state right after it.
func answer(ops []*op, change *model.Change) {
	state := change.Before
	for _, op := range ops {
		if op.View {
			state.Views++
		}
		state.Liked = false
		if op.Member != "" {
			member := &change.Members[op.slot]
			state.Liked = op.Effect.Apply(member.Liked)
			op.result.Changed = state.Liked != member.Liked
			member.Liked = state.Liked
			if op.result.Changed && state.Liked {
				state.Likes++
			} else if op.result.Changed {
				state.Likes--
			}
		}
		op.result.State = state
		op.finish(nil)
	}
}
