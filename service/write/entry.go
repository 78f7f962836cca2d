package write

import (
	"context"
	"sync"

	"github.com/likelock/likelock/service/model"
)

// entry is a write in a committer. From submit until finish only the committer
// touches it, so a request cannot give up on a write that is being applied.
type entry struct {
	*model.Write
	run *submitted
	// index is the write's position in its run.
	index    int
	finished bool

	// These are set anew for each batch that the write goes into.
	spec *model.KindSpec
	// defined is the zero value for a view, and for an emoji of a kind that takes none.
	defined model.Reaction
	create  bool
	// mayNotAdd, unless nil, is the refusal if the write turns out to add its reaction.
	mayNotAdd error
	// member is the position of the write's member in its target's change.
	member int
}

// submitted is what the entries of one run have in common.
type submitted struct {
	ctx  context.Context // It ends when the caller goes away.
	done sync.WaitGroup
	// firstFailed is the index of the first write that has failed, or else the number
	// of writes. Only the goroutine that has the target in flight uses it.
	firstFailed int
}

func newEntries(ctx context.Context, run []*model.Write) ([]entry, *submitted) {
	entries, shared := make([]entry, len(run)), &submitted{ctx: ctx, firstFailed: len(run)}
	shared.done.Add(len(run))
	for i, write := range run {
		write.Result = model.Result{}
		entries[i] = entry{Write: write, run: shared, index: i}
	}
	return entries, shared
}

func (e *entry) finish(err error) {
	e.Result.Err, e.finished = err, true
	if model.Failed(err) {
		e.run.firstFailed = min(e.run.firstFailed, e.index)
	}
	e.run.done.Done()
}
