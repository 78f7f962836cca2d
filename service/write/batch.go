package write

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// callLimit is the time in which one call of ApplyAll begins its writes. Those whose turn has not come by then are not applied.
	// It is no longer than a server that is stopping waits for its requests.
	callLimit = 15 * time.Second
	// callSlots is how many targets all calls of ApplyAll work on at once. A flood of batches then waits
	// here, and does not make the single writes and the searches wait for Redis and the committer.
	callSlots = 512
	// callSlotLife is how long a target keeps its slot. One that takes longer is waiting, and not using the server.
	callSlotLife = time.Second
)

var errCallLimit = model.Overloadedf("the batch has reached its limit of %s", callLimit)

// ApplyAll makes those of writes that have no error yet. Each gets the admission, the lock, the window and the
// outcome that it would have alone. Those for one target go in the order given, and after one of them has
// failed, the rest are not tried. None of them may have Needs.
func (w *Writer) ApplyAll(ctx context.Context, writes []*model.Write) {
	byTarget := map[model.Target][]*model.Write{}
	for _, write := range writes {
		if write.Result.Err == nil {
			write.Caller.InBatch = true
			byTarget[write.Target] = append(byTarget[write.Target], write)
		}
	}
	// Each target has its own goroutine, so that one which is held delays no other.
	var all sync.WaitGroup
	end := time.Now().Add(callLimit)
	for _, writes := range byTarget {
		select {
		case w.callSlots <- struct{}{}:
		case <-time.After(time.Until(end)):
			model.FailAll(writes, errCallLimit)
			continue
		}
		all.Go(func() {
			free := background.AtLatest(callSlotLife, func() { <-w.callSlots })
			w.applyInOrder(ctx, writes, end)
			free()
		})
	}
	all.Wait()
}

// applyInOrder takes one target's writes in runs that can share a lock and a commit.
func (w *Writer) applyInOrder(ctx context.Context, writes []*model.Write, end time.Time) {
	for len(writes) > 0 {
		if time.Now().After(end) {
			model.FailAll(writes, errCallLimit)
			return
		}
		run := writes[:w.runLength(writes)]
		writes = writes[len(run):]
		w.restartWait(run...)
		if len(run) == 1 {
			w.Apply(ctx, run[0])
		} else {
			w.write(ctx, run)
		}
		if slices.ContainsFunc(run, hasFailed) {
			model.FailAll(writes, model.ErrAfterFailure)
			return
		}
	}
}

func hasFailed(write *model.Write) bool { return model.Failed(write.Result.Err) }

// runLength is how many of writes, from the first, can share a lock and a commit.
func (w *Writer) runLength(writes []*model.Write) int {
	first, members := writes[0], map[string]bool{}
	for n, write := range writes {
		// A reaction that is taken back and given again in one commit stays as it was, time and all.
		redated := !write.At.IsZero() && members[write.Caller.Member]
		if n > 0 && (redated || w.mayRepeat(first) || w.mayRepeat(write) || w.isBuffered(write) != w.isBuffered(first)) {
			return n
		}
		members[write.Caller.Member] = true
	}
	return len(writes)
}
