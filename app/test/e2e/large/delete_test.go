//go:build slow

package large_test

import (
	"fmt"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// giveLikes gives a target, which it creates if need be, the likes of members 1 to n. They all have one time.
func giveLikes(db *sqlx.DB, target apptest.Target, n int) {
	apptest.Fill(db, fmt.Sprintf(`SELECT '%s' AS kind, '%s' AS id, generate_series(1, %d) AS member_id`, target.Kind, target.ID, n))
}

// giveComments gives board 1 the comments 0001 to n, each with the likes of that many members.
func giveComments(db *sqlx.DB, n, likes int) {
	apptest.Fill(db, fmt.Sprintf(`
		SELECT 'comment' AS kind, lpad(n::text, 4, '0') AS id, 'board' AS parent_kind, '1' AS parent_id, member_id
		FROM generate_series(1, %d) n, generate_series(1, %d) member_id`, n, likes))
}

// awaitStored waits until the sweep has left n reactions in the table.
func awaitStored(t *testing.T, db *sqlx.DB, n int) {
	t.Helper()
	apptest.Await(t, n, func() int { return apptest.Number(db, `SELECT count(*) FROM likelock.stored_reactions`) })
}

// assertCountsEqualRows compares all counts with the reactions, at one moment.
func assertCountsEqualRows(t *testing.T, db *sqlx.DB) {
	t.Helper()
	assert.Zero(t, apptest.Number(db, `
		SELECT count(*) FROM likelock.reaction_counts FULL JOIN (
			SELECT kind, target_id, reaction, count(*) AS n FROM likelock.reactions GROUP BY 1, 2, 3) AS stored USING (kind, target_id, reaction)
		WHERE count IS DISTINCT FROM coalesce(n, 0)`))
}

// hold takes locks by a statement, as another program might.
func hold(t *testing.T, db *sqlx.DB, statement string) (release func()) {
	tx := db.MustBegin()
	tx.MustExec(statement)
	release = func() { _ = tx.Rollback() }
	t.Cleanup(release)
	return release
}

func inBothModes(t *testing.T, test func(t *testing.T, stores apptest.Stores, mode string)) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, apptest.NewStores(t), "--like-mode="+mode)
		})
	}
}

func TestADeleteLeavesItsLikesToASweepThatSurvivesAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, mode string) {
		server, db, board := apptest.Serve(t, stores, mode, "--flush-interval=20ms"), stores.DB(t), apptest.Board("1")
		giveLikes(db, board, 11_000)
		require.Equal(t, 11_001, server.Like(board, "ann").LikeCount)
		awaitStored(t, db, 11_001)

		// The delete could not even read a like.
		release := hold(t, db, `LOCK likelock.stored_reactions`)
		server.Delete(board)
		server.Kill()
		release()
		awaitStored(t, db, 11_001)

		// The sweep stops at this like, which is in its third step.
		release = hold(t, db, `SELECT FROM likelock.stored_reactions WHERE member_id = '9999' FOR UPDATE`)
		server.Restart()
		awaitStored(t, db, 1001)
		assert.Empty(t, apptest.ReadAll[any](server.Client, "/api/v1/members/ann/likes"))
		assert.Equal(t, apptest.LikeState{}, server.Liked(server.Create(board), "ann"))
		assert.Empty(t, apptest.ReadAll[any](server.Client, board.Path("/likes")))
		assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 1}, server.Like(board, "9999"))
		awaitStored(t, db, 1002)
		assertCountsEqualRows(t, db)

		server.Kill()
		release()
		server.Restart()
		awaitStored(t, db, 1)
		assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 1}, server.Liked(board, "9999"))
	})
}

func TestADeleteThatIsCutShortKeepsCountsExactAndIsRepeated(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, mode string) {
		server, db := apptest.Serve(t, stores, mode, "--flush-interval=1h"), stores.DB(t)
		impatient := apptest.Serve(t, stores, mode, "--flush-interval=1h", "--lock-wait=1ms")
		board, last := server.Create(apptest.Board("1")), apptest.Comment("5100")
		giveComments(db, 5100, 1)
		require.Equal(t, 1, server.Like(board, "ann").LikeCount)
		comments := func() int { return apptest.Number(db, `SELECT count(*) FROM likelock.comments`) }

		// This comment is in the first step, so nothing is applied.
		release := hold(t, db, `SELECT FROM likelock.stored_targets WHERE id = '1500' FOR UPDATE`)
		impatient.Do("DELETE", board.Path(""), nil).Problem(503, "lock_timeout")
		assert.Equal(t, 5100, comments())
		release()

		release = hold(t, db, `SELECT FROM likelock.stored_targets WHERE id = '5050' FOR UPDATE`) // It is in the second.
		impatient.Do("DELETE", board.Path(""), nil).Problem(504, "outcome_unknown")
		assert.Equal(t, 100, comments())
		assertCountsEqualRows(t, db)
		assert.Equal(t, 2, server.Like(board, "bob").LikeCount)
		assert.Equal(t, 2, server.Like(last, "bob").LikeCount)
		release()

		server.Delete(board)
		assert.Zero(t, apptest.Number(db, `SELECT count(*) FROM likelock.reactions`))
		assert.Equal(t, apptest.LikeState{}, server.Liked(server.Create(board), "ann"))
		assert.Equal(t, apptest.LikeState{}, server.Liked(server.Create(last), "bob"))
	})
}

func TestALargeDeleteTakesItsCommentsAndReactionsAndNothingElse(t *testing.T) {
	t.Parallel()
	stores, board := apptest.NewStores(t), apptest.Board("1")
	server, db := apptest.Serve(t, stores), stores.DB(t)
	server.Do("PUT", "/api/v1/changes", `{"retention":"7d"}`).Expect(204)
	server.Do("PUT", "/api/v1/kinds/photo", `{"reactions":{"like":{},"love":{}}}`).Expect(201)
	kept := server.CreateOn(server.Create(apptest.Board("2")), apptest.Comment("kept"))
	giveLikes(db, kept, 3)
	giveLikes(db, board, 2)
	giveComments(db, 600, 10)
	giveLikes(db, apptest.Target{Kind: "photo", ID: "1"}, 5000)
	giveLikes(db, apptest.Target{Kind: "photo", ID: "2"}, 1)
	apptest.Fill(db, `SELECT 'photo' AS kind, '1' AS id, 'love' AS reaction, generate_series(1, 3) AS member_id`)
	giveLikes(db, server.CreateOn(board, apptest.Comment("5 large")), 5002)

	server.Delete(board)
	server.Do("DELETE", "/api/v1/targets/photo/1", nil).Expect(204)
	assertCountsEqualRows(t, db)
	assert.Equal(t, 4, apptest.Number(db, `SELECT count(*) FROM likelock.reactions`))
	assert.Equal(t, 3, apptest.Number(db, `SELECT count(*) FROM likelock.targets`))
	awaitStored(t, db, 4)

	// The feed has each target once, and none of their reactions.
	apptest.Await(t, 0, func() int { return apptest.Number(db, `SELECT count(*) FROM likelock.changes WHERE position = 0`) })
	changes, _ := server.Changes("")
	deleted := map[string]bool{}
	for _, change := range changes {
		require.Equal(t, "delete target_deleted", change.Cause+" "+change.Type)
		deleted[change.Kind+" "+change.TargetID] = true
	}
	assert.Len(t, changes, 603)
	assert.Len(t, deleted, 603)
}

func TestWhatJoinsABoardBetweenTwoStepsIsDeletedTooAndWhatLeavesIsNot(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores), stores.DB(t)
	board := server.Create(apptest.Board("1"))
	server.Create(apptest.Comment("0 joins"))
	giveComments(db, 5100, 1)
	// The trigger commits with the first step, as a request right after that step would.
	db.MustExec(`
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE likelock.stored_targets SET parent_kind = 'board', parent_id = '1' WHERE kind = 'comment' AND id = '0 joins';
			UPDATE likelock.stored_targets SET parent_kind = NULL, parent_id = NULL WHERE kind = 'comment' AND id = '5100';
			RETURN NULL;
		END $$;
		CREATE TRIGGER meddle AFTER DELETE ON likelock.stored_targets FOR EACH ROW WHEN (OLD.id = '5000') EXECUTE FUNCTION meddle()`)

	server.Delete(board)
	assert.Equal(t, 1, server.Read(apptest.Comment("5100")).LikeCount)
	assert.Equal(t, 1, apptest.Number(db, `SELECT count(*) FROM likelock.targets`))
	assertCountsEqualRows(t, db)
}

func TestNoLikeThatArrivesDuringALargeDeleteOutlivesIt(t *testing.T) {
	t.Parallel()
	stores, board := apptest.NewStores(t), apptest.Board("1")
	server, db := apptest.Serve(t, stores), stores.DB(t)
	giveLikes(db, board, 15_000)
	apptest.Concurrently(5, 5, func(worker int) bool {
		if worker == 0 {
			return assert.Equal(t, 204, server.Do("DELETE", board.Path(""), nil).Status)
		}
		status := 200
		for n := 0; status == 200 && n < 20_000; n++ {
			status = server.As(fmt.Sprint("late ", worker, " ", n)).Do("PUT", board.Path("/like"), nil).Status
		}
		return assert.Equal(t, 404, status)
	})
	assert.Zero(t, apptest.Number(db, `SELECT count(*) FROM likelock.board_likes`))
	awaitStored(t, db, 0)
}
