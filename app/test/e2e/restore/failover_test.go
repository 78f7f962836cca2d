//go:build slow

package restore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestAFailoverToALaggingStandbyKeepsWhatWaitsInRedis(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary)
	stores := apptest.Stores{DatabaseURL: primary.URL(), RedisURL: stacktest.Redis(t).URL()}
	old := apptest.Serve(t, stores, buffered...)
	board := old.Create(apptest.Board("15"))
	add(old, board, 0, 10)
	flush(t, stores, old)
	stacktest.CatchUp(t, primary, standby)
	require.NoError(t, standby.Stop())
	add(old, board, 10, 11)
	flush(t, stores, old)

	primary.Kill()
	add(old, board, 11, 211)
	require.NoError(t, standby.Start(t.Context()))
	stacktest.Promote(t, standby)

	// The old server still runs, with the address of the dead primary.
	stores.DatabaseURL = standby.URL()
	server := apptest.Serve(t, stores, buffered...)
	server.Await("PostgreSQL has gone back in time")
	flush(t, stores, server)
	assert.Equal(t, [3]int{210, 210, 210}, stored(stores.DB(t), board))
	apptest.Await(t, [2]int{210, 210}, func() [2]int { return served(server, board) })
	apptest.Await(t, map[string]int{"coffee": 210}, func() map[string]int { return ranking(server) })
}
