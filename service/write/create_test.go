package write

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

func countTargets(t *testing.T, db *servicetest.Database) (n int) {
	require.NoError(t, db.SQL.Get(&n, `SELECT count(*) FROM likelock.targets`))
	return n
}

// banningStore bans ann between her write's first batch and the one that would create its target.
type banningStore struct {
	Store
	bans *postgres.Bans
}

func (s *banningStore) WriteSlow(ctx context.Context, batch *model.Batch) error {
	if _, err := s.bans.Add(ctx, "ann", 1); err != nil {
		return err
	}
	return s.Store.WriteSlow(ctx, batch)
}

func TestAWriteThatIsRefusedAtTheLastMomentCreatesNoTarget(t *testing.T) {
	var store banningStore
	w, n := startWith(t, func(inner Store) Store { store.Store = inner; return &store })
	store.bans = postgres.NewBans(w.DB)

	_, err := n.Try(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.React, Create: true})
	require.ErrorContains(t, err, "banned")
	assert.Zero(t, countTargets(t, w))
}

func TestAWriteThatWaitsForADeleteDoesNotCreateItsTargetAgain(t *testing.T) {
	w, n := start(t)
	// These are the steps of a delete of a target that does not exist.
	deleting := w.SQL.MustBegin()
	t.Cleanup(func() { _ = deleting.Rollback() })
	deleting.MustExec(`
		INSERT INTO likelock.stored_targets (key, shard, kind, id)
		VALUES (likelock.new_key('board', 'b'), likelock.shard('board', 'b'), 'board', 'b');
		WITH deleted AS (DELETE FROM likelock.stored_targets RETURNING key, shard, kind, id, version)
		INSERT INTO likelock.deleted_targets (key, shard, kind, id, version) TABLE deleted`)

	answer := make(chan error, 1)
	go func() {
		_, err := n.Try(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.React, Create: true})
		answer <- err
	}()
	require.Eventually(t, func() (waits bool) {
		assert.NoError(t, w.SQL.Get(&waits, `
			SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`))
		return waits
	}, patience, tick)
	require.NoError(t, deleting.Commit())

	assert.Equal(t, model.NotFoundError{Target: board("b")}, <-answer)
	assert.Zero(t, countTargets(t, w))
}
