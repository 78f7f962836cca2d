package service

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/repository"
)

func TestReadsThatShareAQueryGetTheirOwnAnswers(t *testing.T) {
	w := newWorld(t)
	n := w.start(durable)
	const boards = 20
	for i := range boards {
		n.add(strconv.Itoa(i), 0, i+1)
	}
	batcher := n.reads[repository.Board]
	for range readSlots {
		batcher.slots <- struct{}{}
	}

	var readers sync.WaitGroup
	for i := range boards {
		id := strconv.Itoa(i)
		readers.Go(func() {
			states, err := n.GetMany(t.Context(), repository.Board, []string{"missing", id}, "m10")
			if assert.NoError(t, err) && assert.Len(t, states, 1) {
				assert.Equal(t, repository.State{ID: id, Likes: int64(i + 1), Views: int64(i + 1), Liked: i >= 10}, states[0])
			}
		})
	}
	require.Eventually(t, func() bool {
		batcher.mu.Lock()
		defer batcher.mu.Unlock()
		return batcher.open != nil && len(batcher.open.lookups) == 2*boards
	}, patience, tick)
	<-batcher.slots
	readers.Wait()
}

func TestACancelledReadDoesNotWaitForASlot(t *testing.T) {
	n := newWorld(t).start(durable)
	for range readSlots {
		n.reads[repository.Board].slots <- struct{}{}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := n.GetMany(ctx, repository.Board, []string{"1"}, "")
	require.ErrorIs(t, err, context.Canceled)
}

func TestAPanicInAQueryFailsTheReadsThatSharedIt(t *testing.T) {
	batch := &readBatch{done: make(chan struct{})}
	require.Panics(t, func() {
		newReadBatchers()[repository.Board].run(batch, func() ([]*repository.State, error) { panic("in the driver") })
	})

	<-batch.done
	require.ErrorIs(t, batch.err, repository.ErrUnavailable)
}
