//go:build slow

package lock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
)

// jobVariable turns this test binary into a process that does one job.
const jobVariable = "LOCK_TEST_JOB"

func init() {
	if job := os.Getenv(jobVariable); job != "" {
		if err := runJob(job); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

const processes, workersEach, incrementsEach = 4, 4, 500

func (r *fixture) spawn(job string) *stack.Process {
	r.Helper()
	self, err := os.Executable()
	require.NoError(r, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), jobVariable+"="+job, "REDIS_ADDR="+r.server.Addr())
	cmd.Stderr = os.Stderr
	process, err := stack.Spawn(cmd, syscall.SIGKILL)
	require.NoError(r, err)
	r.Cleanup(process.Kill)
	return process
}

func runJob(job string) error {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	locker := lock.New(client, lock.WithWait(4*testTimeout))
	defer locker.Close()

	// hold tells the test that it has begun. The key alone would not: it exists before the
	// acquire has returned, and a pause in between is no pause of a holder.
	hold := func(held context.Context) error {
		if err := client.Incr(ctx, "begun").Err(); err != nil {
			return err
		}
		<-held.Done()
		return client.Incr(ctx, "ended").Err()
	}
	var opts []lock.Option
	switch job {
	case "lead":
		return locker.Lead(ctx, "k", hold, lock.WithLease(lease))
	case "permit":
		opts = append(opts, lock.WithPermits(2))
		fallthrough
	case "hold":
		err := locker.Do(ctx, "k", hold, append(opts, lock.WithLease(lease))...)
		if errors.Is(err, lock.ErrLost) {
			return nil
		}
		return fmt.Errorf("the hold should end with ErrLost, not: %w", err)
	case "spinning":
		opts = append(opts, lock.WithSpin(time.Millisecond))
	}

	increment := func(ctx context.Context) error {
		n, err := client.Get(ctx, "total").Int()
		time.Sleep(time.Microsecond)
		return errors.Join(err, client.Set(ctx, "total", n+1, 0).Err())
	}
	var group errgroup.Group
	for range workersEach {
		group.Go(func() (err error) {
			for i := 0; i < incrementsEach && err == nil; i++ {
				if job == "unlocked" {
					err = increment(ctx)
				} else {
					err = locker.Do(ctx, "k", increment, opts...)
				}
			}
			return err
		})
	}
	return group.Wait()
}

func (r *fixture) totalAfter(job string) int {
	require.NoError(r, r.redis.Set(r.Context(), "total", 0, 0).Err())
	var running []*stack.Process
	for range processes {
		running = append(running, r.spawn(job))
	}
	for _, process := range running {
		require.NoError(r, process.Wait())
	}
	total, err := r.redis.Get(r.Context(), "total").Int()
	require.NoError(r, err)
	return total
}

func TestFourProcessesMake8000Increments(t *testing.T) {
	t.Parallel()
	for _, job := range []string{"waking", "spinning"} {
		t.Run(job, func(t *testing.T) {
			require.Equal(t, 8000, newFixture(t).totalAfter(job))
		})
	}
}

func TestFourProcessesWithoutTheLockLoseIncrements(t *testing.T) {
	require.Less(t, newFixture(t).totalAfter("unlocked"), 8000)
}

// spawnHolder returns once the process runs under the lock. It must be the test's first.
func (r *fixture) spawnHolder(job string) *stack.Process {
	r.Helper()
	holder := r.spawn(job)
	r.awaitCount("begun", 1)
	return holder
}

// awaitCount waits until so many holds of other processes have "begun" or "ended".
func (r *fixture) awaitCount(counter string, want int) {
	r.Helper()
	eventually(r, func() bool {
		n, err := r.redis.Get(r.Context(), counter).Int()
		return err == nil && n == want
	})
}

func TestKilledHolderLosesTheLockWhenItsLeaseEnds(t *testing.T) {
	r := newFixture(t)
	r.spawnHolder("hold").Kill()
	require.NoError(t, take(t, r.locker(), "k").Release())
}

func TestPausedHolderLearnsOfItsLossAndLeavesItsSuccessorAlone(t *testing.T) {
	r := newFixture(t)
	holder := r.spawnHolder("hold")
	holder.Freeze()
	successor := take(t, r.locker(), "k")

	holder.Thaw()
	receive(t, holder.Done())
	require.NoError(t, holder.Wait())
	requireBusy(t, r.locker(), "k")
	require.NoError(t, successor.Release())
}

func TestKilledWaitersHoldUpTheQueueOnlyBriefly(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k")
	dead := []*stack.Process{r.spawn("waking"), r.spawn("waking")}
	r.awaitQueueLength("k", 2)
	alive := r.enqueue(r.locker(lock.WithLease(2*time.Second)), "k", 3)
	for _, process := range dead {
		process.Kill()
	}

	require.NoError(t, held.Release())
	require.LessOrEqual(t, r.redis.PTTL(t.Context(), "k").Val(), 2*time.Second,
		"a dead waiter was given its whole lease")
	require.NoError(t, alive.granted(t).Release())
	r.awaitEmpty()
}
