package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// holdRow takes a target's row lock in a transaction of another program.
func holdRow(t *testing.T, stores apptest.Stores, target apptest.Target) (release func()) {
	t.Helper()
	tx, err := stores.DB(t).BeginTxx(t.Context(), nil)
	require.NoError(t, err)
	var id string
	require.NoError(t, tx.Get(&id, "SELECT id FROM likelock."+target.Kind+"s WHERE id = $1 FOR UPDATE", target.ID))
	return func() { require.NoError(t, tx.Commit()) }
}

// inBackground starts work, whose result the channel gives.
func inBackground[T any](work func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- work() }()
	return result
}

func TestAHeldTargetDelaysOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	const wait = 5 * time.Second // the default
	shared := newSuite(t, durable, apptest.NewStores(t))
	for name, hold := range map[string]func(*testing.T, apptest.Stores, apptest.Target) func(){
		"redsync lock": apptest.HoldLock, "SQL row": holdRow,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared.eachKind(t, func(s suite, t *testing.T, kind string) {
				held, free := s.create(kind), s.create(kind)
				release := hold(t, s.stores, held)
				began := time.Now()
				refused := inBackground(func() []time.Duration {
					return apptest.Concurrently(10, 10, func(i int) time.Duration {
						s.server(i).As(member(i)).Do("PUT", held.Path("/like"), nil).Problem(503, "lock_timeout")
						return time.Since(began)
					})
				})

				time.Sleep(wait / 5) // no signal tells that they wait; this is well inside the wait
				for i := range 2 {
					s.server(i).Like(free, member(i))
				}
				assert.Zero(t, s.one.Liked(held, member(0)), "a read of the held target")
				assert.Less(t, time.Since(began), wait, "these waited along with the held target's likes")
				for _, waited := range <-refused {
					assert.GreaterOrEqual(t, waited, wait*9/10)
				}

				// These queue behind any refused like that a server has kept.
				release()
				assert.Equal(t, 1, s.one.Like(held, "ann").LikeCount)
				assert.Equal(t, 2, s.two.Like(held, "bob").LikeCount)
				s.expectLikes(held, 2)
			})
		})
	}
}

func TestAHeldLockStopsViewsToo(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--lock-wait=200ms")
	board := server.Create(unknown("board"))
	apptest.HoldLock(t, stores, board)
	server.Do("POST", board.Path("/views"), nil).Problem(503, "lock_timeout")
	assert.Zero(t, server.Read(board).ViewCount)
}
