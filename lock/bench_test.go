package lock_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

// A guard runs work under a lock, on one library's client.
type guard func(ctx context.Context, key string, work func()) error

var libraries = map[string]func(b *testing.B, addr string) guard{
	"lock":        func(b *testing.B, addr string) guard { return connectLock(b, addr) },
	"shared":      func(b *testing.B, addr string) guard { return connectLock(b, addr, lock.WithSharedHold()) },
	"redsync":     connectRedsync,
	"rueidislock": connectRueidis,
}

func connectLock(b *testing.B, addr string, opts ...lock.Option) guard {
	locker := lock.New(plainClient(b, addr), append(opts, lock.WithWait(time.Minute))...)
	b.Cleanup(locker.Close)
	return func(ctx context.Context, key string, work func()) error {
		held, err := locker.Acquire(ctx, key)
		if err != nil {
			return err
		}
		work()
		return held.Release()
	}
}

// connectRedsync keeps redsync's defaults, except that it never gives up.
func connectRedsync(b *testing.B, addr string) guard {
	mutexes := redsync.New(goredis.NewPool(plainClient(b, addr)))
	return func(ctx context.Context, key string, work func()) error {
		mutex := mutexes.NewMutex(key, redsync.WithTries(math.MaxInt))
		if err := mutex.LockContext(ctx); err != nil {
			return err
		}
		work()
		_, err := mutex.UnlockContext(ctx)
		return err
	}
}

// connectRueidis uses one key, as suits one Redis. NoLoopTracking stays off, since it is slower
// under contention. The last waiters of a run can sleep on for ever, so each starts over after a second.
func connectRueidis(b *testing.B, addr string) guard {
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: rueidis.ClientOption{InitAddress: []string{addr}}, KeyMajority: 1,
	})
	require.NoError(b, err)
	b.Cleanup(locker.Close)
	return func(ctx context.Context, key string, work func()) error {
		for {
			waiting, stop := context.WithCancel(ctx)
			timer := time.AfterFunc(time.Second, stop)
			_, release, err := locker.WithContext(waiting, key)
			inTime := timer.Stop()
			if err == nil {
				if inTime {
					work()
				}
				release()
			}
			stop()
			if inTime {
				return err
			}
		}
	}
}

func compare(b *testing.B, names []string, run func(b *testing.B, connect func() guard)) {
	for _, name := range names {
		b.Run(name, func(b *testing.B) {
			addr := stacktest.Redis(b).Addr()
			b.ReportAllocs()
			run(b, func() guard { return libraries[name](b, addr) })
		})
	}
}

// contend shares b.N acquisitions among the workers, and reports their rate and p99 wait.
func contend(b *testing.B, clients []guard, workers int, key func(n int) string, work func()) {
	waits, errs := make([]time.Duration, b.N), make([]error, workers)
	var next atomic.Int64
	var wg sync.WaitGroup
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	b.ResetTimer()
	for w := range workers {
		wg.Go(func() {
			for n := int(next.Add(1)) - 1; n < b.N && errs[w] == nil; n = int(next.Add(1)) - 1 {
				start := time.Now()
				errs[w] = clients[w%len(clients)](ctx, key(n), func() {
					waits[n] = time.Since(start)
					work()
				})
			}
		})
	}
	wg.Wait()
	b.StopTimer()
	require.NoError(b, errors.Join(errs...))
	slices.Sort(waits)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "locks/s")
	b.ReportMetric(waits[b.N*99/100].Seconds()*1000, "p99-wait-ms")
	b.ReportMetric(waits[b.N-1].Seconds()*1000, "max-wait-ms")
}

func oneKey(int) string { return "k" }

// BenchmarkUncontended has the libraries take short turns, because a machine's speed
// drifts by more than they differ.
func BenchmarkUncontended(b *testing.B) {
	const turn = 100
	addr := stacktest.Redis(b).Addr()
	names := []string{"lock", "redsync", "rueidislock"}
	guards, spent := map[string]guard{}, map[string]time.Duration{}
	for _, name := range names {
		guards[name] = libraries[name](b, addr)
	}
	for b.Loop() {
		for _, name := range names {
			start := time.Now()
			for range turn {
				require.NoError(b, guards[name](b.Context(), name, func() {}))
			}
			spent[name] += time.Since(start)
		}
	}
	for name, total := range spent {
		b.ReportMetric(float64(total.Microseconds())/float64(turn*b.N), name+"-µs")
	}
	b.ReportMetric(spent["lock"].Seconds()/spent["redsync"].Seconds(), "×redsync")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkContended has 64 contenders on four clients, with 1 ms of work.
func BenchmarkContended(b *testing.B) {
	compare(b, []string{"lock", "redsync", "rueidislock"}, func(b *testing.B, connect func() guard) {
		total := 0
		contend(b, []guard{connect(), connect(), connect(), connect()}, 64, oneKey, func() {
			read := total
			time.Sleep(time.Millisecond)
			total = read + 1
		})
		require.Equal(b, b.N, total)
	})
}

// BenchmarkManyKeys has 256 callers on one client, spread over 10,000 keys.
func BenchmarkManyKeys(b *testing.B) {
	compare(b, []string{"lock", "shared", "redsync"}, func(b *testing.B, connect func() guard) {
		contend(b, []guard{connect()}, 256, func(n int) string { return strconv.Itoa(n % 10_000) }, func() {})
	})
}

// BenchmarkSharedHold has 256 callers on one key, with 1 ms of work that they do together.
func BenchmarkSharedHold(b *testing.B) {
	for _, count := range []int{1, 2} {
		b.Run("clients="+strconv.Itoa(count), func(b *testing.B) {
			addr := stacktest.Redis(b).Addr()
			var clients []guard
			for range count {
				clients = append(clients, connectLock(b, addr, lock.WithSharedHold()))
			}
			b.ReportAllocs()
			contend(b, clients, 256, oneKey, func() { time.Sleep(time.Millisecond) })
		})
	}
}
