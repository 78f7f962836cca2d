//go:build slow || long

package chaos

import (
	"errors"
	"os"
	"testing"

	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) {
	logging.Disable() // go-redis reports each failed dial.
	toxics.Register("cut_commit", new(commitCutter))
	os.Exit(apptest.Run(m))
}

// endure plays an episode that must keep the promises.
func (w *world) endure(faults ...fault) figures {
	e := w.play(faults...)
	if err := e.check(); err != nil {
		e.save()
		w.t.Fatalf("%s: %v", e.name, err)
	}
	w.t.Logf("%s: %s", e.name, e.figures)
	return e.figures
}

// This one has limits on time, so it runs before the tests that build servers, and not beside them.
func TestAShortRunKeepsThePromises(t *testing.T) {
	for s, episodes := range map[setting][][]fault{
		{seed: 1}:                 {{frozenInTx}, {commitCut, redisFrozen}, {restoreKilled, deletes}, {hangUps, postgresCrash}, {rollingStop}},
		{seed: 2, buffered: true}: {{serverKilled, redisRewound}, {commitCut}, {frozenInLock, erasures}, {imports}, {redisFlushed}},
	} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, apptest.Build(t), s)
			for _, faults := range episodes {
				w.endure(faults...)
			}
		})
	}
}

// expectCaught plays a fault on a broken build until the checks prove it broken, and gives their proof.
func expectCaught(t *testing.T, f fault, edits ...apptest.Edit) string {
	return expectCaughtIn(t, setting{seed: 3}, f, edits...)
}

func expectCaughtIn(t *testing.T, s setting, f fault, edits ...apptest.Edit) string {
	w := newWorld(t, apptest.BuildEdited(t, edits...), s)
	var err error
	for i := 0; i < 5 && !errors.Is(err, errBroken); i++ {
		err = w.play(f).check()
	}
	require.ErrorIs(t, err, errBroken)
	t.Log(err)
	return err.Error()
}

func TestTheChecksCatchABuildThatRepliesBeforeCommit(t *testing.T) {
	t.Parallel()
	expectCaught(t, commitCut, apptest.Edit{
		File: "repository/postgres/write.go",
		Old:  "s.db.Writes.Commit",
		New: `func(ctx context.Context, call pg.Call) error {
		written := make(chan error, 2)
		go func() {
			written <- s.transact(ctx, s.db.Writes, func(ctx context.Context, tx *Tx) error {
				err := call.In(ctx, tx.conn)
				if err == nil {
					written <- nil
				}
				return err
			})
		}()
		return <-written
	}`,
	})
}

func TestTheChecksCatchABuildThatDropsTheRowLock(t *testing.T) {
	t.Parallel()
	expectCaught(t, redisKilled,
		apptest.Edit{File: "migrations/definitions/4_write.sql", Old: "FOR NO KEY UPDATE SKIP LOCKED", New: ""},
		// This guard would roll back a batch whose row has changed meanwhile. That is a 500, which breaks no promise.
		apptest.Edit{File: "migrations/definitions/2_checks.sql", Old: "IF written <> meant THEN", New: "IF false THEN"})
}

func TestTheChecksCatchABuildWhoseVoteLeavesTheOther(t *testing.T) {
	t.Parallel()
	proof := expectCaught(t, redisFlushed, apptest.Edit{File: "service/write/fold.go", Old: "Rivals(e.Reaction)", New: `Rivals("")`})
	require.Regexp(t, `the calls to \{`+votedKind+` .* are not linearizable`, proof)
}

func TestTheChecksCatchABuildWhoseFeedSkipsARow(t *testing.T) {
	t.Parallel()
	proof := expectCaught(t, redisFlushed, apptest.Edit{
		File: "repository/postgres/feed_number.go", Old: "WHERE position = 0 ORDER BY serial", New: "WHERE position = 0 AND serial <> 50 ORDER BY serial",
	})
	require.Contains(t, proof, "the feed is wrong")
}
