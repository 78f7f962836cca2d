package likes

import (
	"context"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

// blockedBatcher reads boards from a new database. All its slots are taken.
func blockedBatcher(t *testing.T) (*servicetest.Database, *readBatcher) {
	t.Parallel()
	db := servicetest.Open(t, stacktest.Database(t))
	batcher := newReadBatcher(model.Board, likesrepo.New(db.DB, servicetest.FirstEpoch).Read)
	for range readSlots {
		batcher.slots <- struct{}{}
	}
	return db, batcher
}

func awaitLookups(t *testing.T, batcher *readBatcher, n int) {
	require.Eventually(t, func() bool {
		batcher.mu.Lock()
		defer batcher.mu.Unlock()
		return batcher.open != nil && len(batcher.open.lookups) == n
	}, servicetest.Patience, time.Millisecond)
}

func TestReadsThatShareAQueryGetTheirOwnAnswers(t *testing.T) {
	db, batcher := blockedBatcher(t)
	const boards = 20
	db.SQL.MustExec(`INSERT INTO likelock.boards SELECT i, i + 1, i + 1 FROM generate_series(0, $1::int - 1) AS i`, boards)
	db.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT id, 'm' || i FROM likelock.boards, generate_series(0, id::int) AS i`)

	var readers sync.WaitGroup
	for i := range boards {
		id := strconv.Itoa(i)
		readers.Go(func() {
			states, err := batcher.read(t.Context(), model.Lookups([]string{"missing", id}, "m10"))
			if assert.NoError(t, err) {
				assert.Equal(t, []*model.State{nil, {ID: id, Likes: int64(i + 1), Views: int64(i + 1), Moderation: model.Open, Liked: i >= 10}}, states)
			}
		})
	}
	awaitLookups(t, batcher, 2*boards)
	<-batcher.slots
	readers.Wait()
}

func TestACancelledReadDoesNotWaitForASlot(t *testing.T) {
	_, batcher := blockedBatcher(t)
	// The first read waits for the slot on behalf of the other two.
	var (
		results [3]chan error
		cancels [3]context.CancelFunc
	)
	for i := range results {
		ctx, cancel := context.WithCancel(t.Context())
		results[i], cancels[i] = make(chan error, 1), cancel
		go func() {
			_, err := batcher.read(ctx, []model.Lookup{{ID: "1"}})
			results[i] <- err
		}()
		awaitLookups(t, batcher, i+1)
	}

	for _, i := range []int{1, 0} {
		cancels[i]()
		require.ErrorIs(t, <-results[i], context.Canceled)
	}
	<-batcher.slots
	require.NoError(t, <-results[2], "the read that is left runs the batch")
}

func TestAPanicInAQueryFailsTheReadsThatSharedIt(t *testing.T) {
	t.Parallel()
	batcher := newReadBatcher(model.Board, func(context.Context, model.Kind, []model.Lookup) ([]*model.State, error) { panic("in the driver") })
	batch := &readBatch{done: make(chan struct{})}
	batcher.slots <- struct{}{}
	require.Panics(t, func() { batcher.run(t.Context(), batch) })

	<-batch.done
	require.ErrorIs(t, batch.err, model.ErrUnavailable)
	assert.Empty(t, batcher.slots)
}
