package lock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestReadersHoldTogetherAndAWriterWaitsForTheLast(t *testing.T) {
	r := newFixture(t)
	a, b := r.locker(lock.WithRead(), lock.WithWait(0)), r.locker(lock.WithRead(), lock.WithWait(0))
	readers := []*lock.Lock{take(t, a, "k"), take(t, a, "k"), take(t, b, "k")}
	writer := r.enqueue(r.locker(), "k", 1)
	for _, reader := range readers {
		r.awaitQueueLength("k", 1)
		require.NoError(t, reader.Release())
	}
	held := writer.granted(t)
	requireBusy(t, a, "k")
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestReadersWhoComeAfterAWriterWaitAndThenEnterTogether(t *testing.T) {
	r := newFixture(t)
	a, b, c := r.locker(), r.locker(), r.locker()
	early := take(t, a, "k", lock.WithRead())
	writer := r.enqueue(b, "k", 1)
	late := []pending{
		enqueue(t.Context(), t, b, "k", lock.WithRead()),
		r.enqueue(a, "k", 2, lock.WithRead()),
		r.enqueue(c, "k", 3, lock.WithRead()),
	}
	require.NoError(t, early.Release())
	require.NoError(t, writer.granted(t).Release())
	for _, reader := range late {
		reader.granted(t)
	}
}

func TestDeadReaderLapsesWhileALivingOneIsRenewed(t *testing.T) {
	r := newFixture(t)
	dying := r.locker(lock.WithRead(), lock.WithLease(lease))
	take(t, dying, "k")
	dying.Close()
	holder, spy := r.spiedLocker(lock.WithRead(), lock.WithLease(lease))
	living := take(t, holder, "k")
	eventually(t, func() bool { return spy.sent("renew") >= 4 })

	requireBusy(t, r.locker(), "k")
	require.NoError(t, living.Release())
	r.awaitEmpty()
}

func TestWritersGetThroughAStreamOfReadersAndNeverMeetOne(t *testing.T) {
	r := newFixture(t)
	lockers := []*lock.Locker{r.locker(), r.locker(), r.locker()}
	var readers, writers atomic.Int32
	var total racyCounter
	var reading, writing sync.WaitGroup
	var done atomic.Bool
	read := func(context.Context) error {
		readers.Add(1)
		defer readers.Add(-1)
		time.Sleep(time.Millisecond)
		assert.Zero(t, writers.Load())
		return nil
	}
	write := func(ctx context.Context) error {
		writers.Add(1)
		defer writers.Add(-1)
		assert.Zero(t, readers.Load())
		return total.increment(ctx)
	}
	for i := range 9 {
		reading.Go(func() {
			for !done.Load() {
				assert.NoError(t, lockers[i%3].Do(t.Context(), "k", read, lock.WithRead()))
			}
		})
	}
	for _, locker := range lockers[:2] {
		writing.Go(func() {
			for range 50 {
				assert.NoError(t, locker.Do(t.Context(), "k", write))
			}
		})
	}
	writing.Wait()
	done.Store(true)
	reading.Wait()
	require.EqualValues(t, 100, total.n.Load())
	r.awaitEmpty()
}
