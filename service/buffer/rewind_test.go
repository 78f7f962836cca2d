//go:build slow

package buffer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// halfEvict claims a board's copy and leaves it in Redis, as a server that dies before or after its commit does.
func (n node) halfEvict(id string, commits bool) {
	claims, failure := n.newClaims(false), errors.New("killed")
	claims.claim.Lease = 0
	err := targets.RunEdit(n.t.Context(), n.db.Transact, claims, func(ctx context.Context, e *targets.Edit) error {
		if _, err := evict(ctx, e, boards(id), postgres.Wait); err != nil || commits {
			return err
		}
		return failure
	})
	if !errors.Is(err, failure) {
		require.NoError(n.t, err)
	}
}

func TestAnOlderDatabaseGetsWhatIsPendingExactlyOnce(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(w *world, n node, id string){
		"nothing else happens":             func(*world, node, string) {},
		"a part is sealed":                 func(_ *world, n node, id string) { n.seal(id) },
		"a server dies before it commits":  func(_ *world, n node, id string) { n.halfEvict(id, false) },
		"a server dies after it committed": func(_ *world, n node, id string) { n.halfEvict(id, true) },
		"Redis restarts":                   func(w *world, _ node, _ string) { w.snapshotRedis(); w.rewindRedis() },
		"Redis goes back after the flush":  func(w *world, n node, _ string) { w.snapshotRedis(); n.flush(); w.rewindRedis() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			n := w.start(buffered)
			n.Add("old", 0, 10)
			n.flush()
			restore := servicetest.BackUp(t, w.SQL)

			for id, want := range map[string]int64{"old": 15, "missing": 5} {
				restore()
				n.Add(id, 10, 11)
				n.flush()
				n.Add(id, 11, 16)
				restore()
				then(w, n, id)
				require.Eventually(t, func() bool { return n.Flush(t.Context()) == nil }, patience, tick)
				assert.Equal(t, both(want), w.Stored(id), id)
				assert.Equal(t, both(want), n.counts(id), id)
			}
		})
	}
}

func TestVersionsWithNoOrderAreToldApartByWhetherRedisKeptRunning(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("older row", 0, 5)
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET version = 7`)
	n.halfEvict("older row", false)
	n.halfEvict("older row", true)
	n.flush()
	assert.Equal(t, both(5), w.Stored("older row"))

	n.Add("older copy", 0, 5)
	w.snapshotRedis()
	n.flush()
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET version = 7`) // As a flush of format 1 left it.
	w.rewindRedis()
	assert.EqualValues(t, 6, n.View("older copy").Views)
}

func TestVersionsRiseThoughAClockWasAhead(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	last := -time.Now().Add(time.Hour).UnixMilli() * 1_000_000
	w.AddBoard("b", 0, "")
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET version = $1`, last)
	for _, step := range []func(){func() { n.View("b") }, n.flush, func() { n.View("b"); n.flush() }} {
		step()
		var version int64
		require.NoError(t, w.SQL.Get(&version, `SELECT version FROM likelock.stored_targets`))
		assert.True(t, redisstore.Later(version, last), "%d after %d", version, last)
		last = version
	}
}

func TestALostCommentComesBackOnItsBoardUnlessThatIsDeleted(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.View("deleted")
	restore := servicetest.BackUp(t, w.SQL)
	n.View("lost")
	n.flush()
	for _, id := range []string{"lost", "deleted"} {
		comment := model.Target{Kind: model.Comment, ID: "on " + id}
		n.create(comment, board(id))
		n.Must(servicetest.Write{Target: comment, Member: "ann", Effect: model.React})
	}

	restore()
	require.NoError(t, n.Delete(t.Context(), board("deleted")))
	require.NoError(t, n.Reconcile(t.Context()))
	var rows []string
	require.NoError(t, w.SQL.Select(&rows, `
		SELECT id FROM likelock.boards UNION ALL SELECT concat_ws(',', id, board_id, like_count) FROM likelock.comments`))
	assert.Equal(t, []string{"lost", "on lost,lost,1"}, rows)
}

func TestADeletedBoardIsNotTakenForLostAndOnlyOldRecordsOfDeletesGo(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	require.NoError(t, n.Delete(t.Context(), board("long ago")))
	w.SQL.MustExec(`UPDATE likelock.deleted_targets SET deleted_at = now() - interval '31 days'`)
	n.View("b")
	w.snapshotRedis()
	require.NoError(t, n.Delete(t.Context(), board("b")))
	w.rewindRedis()
	n.flush()

	_, err := n.Get(t.Context(), board("b"), "")
	require.ErrorAs(t, err, new(model.NotFoundError))
	require.Eventually(t, func() bool {
		var recorded []string
		return w.SQL.Select(&recorded, `SELECT id FROM likelock.deleted_targets`) == nil && slices.Equal(recorded, []string{"b"})
	}, patience, tick)
}

func TestOnlyALossIsLoggedAsDroppedChanges(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	var log bytes.Buffer
	n.log = slog.New(slog.NewTextHandler(&log, nil))

	n.Add("saved", 0, 5)
	n.halfEvict("saved", true)
	n.halfEvict("saved", true)
	assert.Equal(t, both(5), w.Stored("saved"))
	assert.NotContains(t, log.String(), "dropping changes")

	n.Add("overtaken", 0, 5)
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET version = $1 WHERE id = 'overtaken'`, -time.Now().Add(time.Hour).UnixMilli()*1_000_000)
	n.halfEvict("overtaken", true)
	assert.Equal(t, both(0), w.Stored("overtaken"))
	assert.Contains(t, log.String(), "dropping changes")
}
