package write

import (
	"cmp"
	"context"
	"errors"

	"github.com/likelock/likelock/service/model"
)

// This file has all that a write does differently in buffered mode. In durable mode the buffer holds
// nothing, so no write is buffered, and none needs the other store.

var errRelayedToBuffer = model.Unavailable(errors.New("this server buffers what the other one writes durably"))

// isBuffered says whether write goes to Redis.
func (w *Writer) isBuffered(write *model.Write) bool {
	return w.config.Buffer.Holds(write.Target.Kind)&write.Part() != 0
}

// commitBuffered takes no lock, because one script applies a batch.
func (w *Writer) commitBuffered(ctx context.Context, run []*model.Write) {
	// Refuse now if Redis is down. A script that was sent and not answered may still have run, and the caller would get 504.
	err := w.config.Breaker.Err()
	if run[0].Relayed {
		err = errRelayedToBuffer
	}
	if err != nil {
		model.FailAll(run, err)
		return
	}
	w.commit(ctx, w.buffered, run)
}

// readOtherStore reads the parts that write needs from the store that it does not go to, or gives nil. That
// comes before the write, since a read that failed afterwards could no longer say that nothing was applied.
func (w *Writer) readOtherStore(ctx context.Context, write *model.Write) (*model.Snapshot, error) {
	elsewhere := write.Needs & w.config.Buffer.Holds(write.Target.Kind)
	if w.isBuffered(write) {
		elsewhere = write.Needs &^ elsewhere
	}
	if elsewhere == 0 {
		return nil, nil
	}
	found, err := w.config.Targets.Read(ctx, []model.Lookup{{Target: write.Target, Member: write.Caller.Member, Needs: elsewhere}})
	if err != nil {
		return nil, err
	}
	// A target that does not exist reads as a new one, since write may be about to create it.
	return cmp.Or(found[0], &model.Snapshot{OwnState: model.Open}), nil
}

// mergeOtherStore completes write's result with what readOtherStore gave.
func (w *Writer) mergeOtherStore(write *model.Write, other *model.Snapshot) {
	result, inRedis := &write.Result.Snapshot, w.config.Buffer.Holds(write.Target.Kind)
	switch {
	case other == nil || write.Result.Err != nil:
	case w.isBuffered(write):
		other.Overlay(result, inRedis)
		other.Target, other.State, other.Spec = result.Target, result.State, cmp.Or(other.Spec, result.Spec)
		*result = *other
	default:
		result.Overlay(other, inRedis)
	}
}
