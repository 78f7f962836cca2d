//go:build slow

package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAServerIsNotReadyWhileATableThatEachLikeNeedsIsLocked(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"ranking_queue", "changes", "feed"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			stores := apptest.NewStores(t)
			server := apptest.Serve(t, stores, "--lock-wait=500ms")
			server.Create(board)
			server.Do("PUT", "/api/v1/changes", `{"retention":"1d"}`).Expect(204)

			tx := stores.DB(t).MustBegin()
			tx.MustExec(`LOCK likelock.` + table)
			assert.Equal(t, 503, like(server, "ann").Status)
			awaitReadiness(t, server, 503)
			require.NoError(t, tx.Rollback())
			awaitReadiness(t, server, 200)
		})
	}
}
