package targets

import (
	"context"
	"os"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

// blockedReads reads from a new database. All its slots are taken.
func blockedReads(t *testing.T) (*servicetest.Database, *sharedReads) {
	t.Parallel()
	db := servicetest.Open(t, stacktest.Database(t))
	store := postgres.NewTargets(db.DB, servicetest.FirstEpoch)
	reads := newSharedReads(func(ctx context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
		found, _, err := store.Read(ctx, lookups)
		return found, err
	})
	for range readSlots {
		reads.slots <- struct{}{}
	}
	return db, reads
}

func awaitLookups(t *testing.T, reads *sharedReads, n int) {
	require.Eventually(t, func() bool {
		reads.mu.Lock()
		defer reads.mu.Unlock()
		return reads.open != nil && len(reads.open.lookups) == n
	}, servicetest.Patience, time.Millisecond)
}

func TestReadsThatShareAQueryGetTheirOwnAnswers(t *testing.T) {
	db, reads := blockedReads(t)
	const boards = 20
	for i := range boards {
		db.AddBoard(strconv.Itoa(i), i, "m")
	}
	db.SQL.MustExec(`UPDATE likelock.stored_targets SET view_count = id::int + 1`)

	var readers sync.WaitGroup
	for i := range boards {
		asked := model.Board.Targets([]string{"missing", strconv.Itoa(i)})
		readers.Go(func() {
			found, err := reads.read(t.Context(), model.Lookups(asked, "m10", model.AllParts))
			if !assert.NoError(t, err) || !assert.Len(t, found, 2) || !assert.NotNil(t, found[1]) {
				return
			}
			assert.Nil(t, found[0])
			assert.Equal(t, asked[1], found[1].Target)
			assert.Equal(t, model.Open, found[1].State)
			assert.EqualValues(t, i, found[1].Counts[model.Like])
			assert.EqualValues(t, i+1, found[1].Views)
			assert.Equal(t, i >= 10, found[1].Has(model.Like))
		})
	}
	awaitLookups(t, reads, 2*boards)
	<-reads.slots
	readers.Wait()
}

func TestACancelledReadDoesNotWaitForASlot(t *testing.T) {
	_, reads := blockedReads(t)
	// The first read waits for the slot on behalf of the other two.
	var (
		results [3]chan error
		cancels [3]context.CancelFunc
	)
	for i := range results {
		ctx, cancel := context.WithCancel(t.Context())
		results[i], cancels[i] = make(chan error, 1), cancel
		go func() {
			_, err := reads.read(ctx, []model.Lookup{{Target: servicetest.Board("1")}})
			results[i] <- err
		}()
		awaitLookups(t, reads, i+1)
	}

	for _, i := range []int{1, 0} {
		cancels[i]()
		require.ErrorIs(t, <-results[i], context.Canceled)
	}
	<-reads.slots
	require.NoError(t, <-results[2], "the read that is left runs the query")
}

func TestAPanicInAQueryFailsTheReadsThatSharedIt(t *testing.T) {
	t.Parallel()
	reads := newSharedReads(func(context.Context, []model.Lookup) ([]*model.Snapshot, error) { panic("in the driver") })
	shared := &sharedRead{done: make(chan struct{})}
	reads.slots <- struct{}{}
	require.Panics(t, func() { reads.run(t.Context(), shared) })

	<-shared.done
	require.ErrorIs(t, shared.err, model.ErrUnavailable)
	assert.Empty(t, reads.slots)
}

func TestAQueryStartsBesideAnotherOnceItIsAsLargeOrThatOneIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, finish := make(chan int, 3), make(chan struct{})
		reads := newSharedReads(func(_ context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
			started <- len(lookups)
			<-finish
			return make([]*model.Snapshot, len(lookups)), nil
		})
		var readers sync.WaitGroup
		read := func(lookups int) {
			readers.Go(func() {
				_, err := reads.read(t.Context(), make([]model.Lookup, lookups))
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		defer readers.Wait()
		defer close(finish)
		began := time.Now()

		read(3)
		require.Equal(t, 3, <-started)
		read(2)
		require.Empty(t, started)
		read(1)
		require.Equal(t, 3, <-started)
		require.Zero(t, time.Since(began))

		finish <- struct{}{}
		read(1)
		require.Equal(t, 1, <-started)
		require.Equal(t, background.Patience, time.Since(began))
	})
}
