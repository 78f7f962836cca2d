//go:build upgrade

package upgrade

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// The release waits for the migrations' lock with a snapshot open, and a build waits for every
// older snapshot. So the two would deadlock if a build held that lock.
func TestTheReleaseStartsAndServesDuringTheBuildOfAnIndex(t *testing.T) {
	t.Parallel()
	stores, release := apptest.NewStores(t), apptest.BuildRelease(t)
	run(t, release, stores, "migrate")
	db := stores.DB(t)
	backup := db.MustBegin()
	defer func() { _ = backup.Rollback() }() // It is committed unless the test has failed.
	backup.MustExec(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)

	current := apptest.Serve(t, stores)
	require.Eventually(t, func() (waits bool) {
		assert.NoError(t, db.Get(&waits, `SELECT EXISTS (SELECT FROM pg_stat_progress_create_index WHERE datname = current_database())`))
		return waits
	}, apptest.Patience, 10*time.Millisecond)
	old := release.Serve(t, stores)
	assert.Equal(t, 1, old.Like(old.Create(board), "ann").LikeCount)

	require.NoError(t, backup.Commit())
	current.Await("built the indexes")
	assert.Equal(t, 2, old.Like(board, "bob").LikeCount)
}
