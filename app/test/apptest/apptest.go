// Package apptest runs the real likelock binary for black-box tests. It is not
// for other programs to import.
//
//	func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }
//
//	func TestALikeIsSeenByAnotherServer(t *testing.T) {
//		stores := apptest.NewStores(t)
//		one, two := apptest.Serve(t, stores), apptest.Serve(t, stores, "--lock-wait=1s")
//		board := one.Create(apptest.Board("15"))
//
//		assert.True(t, one.Like(board, "ann").Changed)
//		assert.Equal(t, 1, two.Read(board).LikeCount)
//		two.As("ann").Do("PUT", apptest.Board("16").Path("/like"), nil).Problem(404, "board_not_found")
//	}
//
// Everything ends with the test that started it. A test that fails shows the
// logs of its processes, and a data race in one of them fails the test.
package apptest

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/likelock/likelock/app/test/stacktest"
)

// APIKey is accepted by every server that Serve starts, unless its flags name another.
const APIKey = "test-api-key"

// built is the unchanged binary of this test run. The first Build makes it.
var built struct {
	dir  string // set by Run
	once sync.Once
	path string
	err  error
}

// newDatabase makes the database of NewStores.
var newDatabase = stacktest.Database

// RunMigrated is Run with each database of NewStores migrated beforehand, which saves every test that
// work. A package that starts an earlier release on its stores needs Run.
func RunMigrated(m interface{ Run() int }) int {
	newDatabase = MigratedDatabase
	return Run(m)
}

// Run runs a package's tests, and then removes the binary and the PostgreSQL
// that they shared. It includes stacktest.Run.
func Run(m interface{ Run() int }) int {
	var err error
	if built.dir, err = os.MkdirTemp("", "apptest-"); err == nil {
		err = os.Chmod(built.dir, 0o755) // for Binary.User
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(built.dir)
	return stacktest.Run(m)
}

// Serve starts `likelock serve` on the stores and waits until it listens.
func Serve(tb testing.TB, stores Stores, flags ...string) *Server {
	tb.Helper()
	return Build(tb).Serve(tb, stores, flags...)
}

// Command runs a command of likelock to its end.
func Command(tb testing.TB, args ...string) Result {
	tb.Helper()
	return Build(tb).Start(tb, args...).Wait()
}

// EachMode runs test in parallel in durable and in buffered mode, with the flags that choose that.
func EachMode(t *testing.T, test func(t *testing.T, flags ...string)) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, "--like-mode="+mode, "--view-mode="+mode)
		})
	}
}

// Concurrently calls work with each of 0 to n-1 on that many workers, which
// start together, and gives the results in that order.
func Concurrently[T any](n, workers int, work func(i int) T) []T {
	results := make([]T, n)
	var ready, done sync.WaitGroup
	ready.Add(workers)
	for worker := range workers {
		done.Go(func() {
			ready.Done()
			ready.Wait()
			for i := worker; i < n; i += workers {
				results[i] = work(i)
			}
		})
	}
	done.Wait()
	return results
}
