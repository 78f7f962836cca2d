package large_test

import (
	"fmt"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// giveLikes gives a board or comment, which it creates if need be, the likes of members 1 to n. They all have one time.
func giveLikes(db *sqlx.DB, target apptest.Target, n int) {
	db.MustExec(fmt.Sprintf(`
		INSERT INTO likelock.%[1]ss (id, like_count) VALUES ('%[2]s', %[3]d) ON CONFLICT (id) DO UPDATE SET like_count = %[3]d;
		INSERT INTO likelock.%[1]s_likes SELECT '%[2]s', n, '2020-01-01' FROM generate_series(1, %[3]d) n`, target.Kind, target.ID, n))
}

// assertCountsEqualRows compares all counts with the reactions, at one moment.
func assertCountsEqualRows(t *testing.T, db *sqlx.DB) {
	t.Helper()
	assert.Zero(t, number(db, `
		SELECT count(*) FROM likelock.reaction_counts FULL JOIN (
			SELECT kind, target_id, reaction, count(*) AS n FROM likelock.reactions GROUP BY 1, 2, 3) AS stored USING (kind, target_id, reaction)
		WHERE count IS DISTINCT FROM coalesce(n, 0)`))
}

// holdLike locks one like, as another program might. A delete is cut short when it comes to that like.
func holdLike(t *testing.T, db *sqlx.DB, target apptest.Target, member string) (release func()) {
	tx := db.MustBegin()
	tx.MustExec(fmt.Sprintf(`SELECT FROM likelock.%[1]s_likes WHERE %[1]s_id = '%[2]s' AND member_id = '%[3]s' FOR UPDATE`, target.Kind, target.ID, member))
	release = func() { _ = tx.Rollback() }
	t.Cleanup(release)
	return release
}

func TestADeleteThatIsCutShortKeepsCountsExactAndIsRepeated(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			stores, board := apptest.NewStores(t), apptest.Board("1")
			server, db := apptest.Serve(t, stores, "--like-mode", mode, "--flush-interval=1h"), stores.DB(t)
			impatient := apptest.Serve(t, stores, "--like-mode", mode, "--flush-interval=1h", "--lock-wait=1ms")
			giveLikes(db, board, 11_000)
			require.Equal(t, 11_001, server.Like(board, "ann").LikeCount)

			release := holdLike(t, db, board, "1") // It is in the first step, so nothing is applied.
			impatient.Do("DELETE", board.Path(""), nil).Problem(503, "lock_timeout")
			assert.Equal(t, 11_001, server.Read(board).LikeCount)
			release()

			release = holdLike(t, db, board, "9999") // It is in the third.
			impatient.Do("DELETE", board.Path(""), nil).Problem(504, "outcome_unknown")
			assert.Equal(t, 1001, server.Read(board).LikeCount)
			assertCountsEqualRows(t, db)
			assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 1002}, server.Like(board, "1"))
			release()

			server.Delete(board)
			assert.Zero(t, number(db, `SELECT count(*) FROM likelock.reactions`))
			assert.Equal(t, apptest.LikeState{}, server.Liked(server.Create(board), "ann"))
		})
	}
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
	db.MustExec(`
		INSERT INTO likelock.comments SELECT n, '1', 10 FROM generate_series(1, 600) n;
		INSERT INTO likelock.comment_likes SELECT n, member FROM generate_series(1, 600) n, generate_series(1, 10) member;
		INSERT INTO likelock.other_targets (kind, id, counts) VALUES ('photo', '1', '{"like":5000,"love":3}'), ('photo', '2', '{"like":1}');
		INSERT INTO likelock.other_reactions SELECT 'photo', '1', 'like', n FROM generate_series(1, 5000) n;
		INSERT INTO likelock.other_reactions SELECT 'photo', '1', 'love', n FROM generate_series(1, 3) n;
		INSERT INTO likelock.other_reactions VALUES ('photo', '2', 'like', '1')`)
	giveLikes(db, server.CreateOn(board, apptest.Comment("5 large")), 5002)

	server.Delete(board)
	server.Do("DELETE", "/api/v1/targets/photo/1", nil).Expect(204)
	assertCountsEqualRows(t, db)
	assert.Equal(t, 4, number(db, `SELECT count(*) FROM likelock.reactions`))
	assert.Equal(t, 3, number(db, `SELECT count(*) FROM likelock.targets`))

	// Only a target that fits in no step has its reactions in the feed, each with the count right after it.
	await(t, 0, func() int { return number(db, `SELECT count(*) FROM likelock.changes WHERE position = 0`) })
	changes, _ := server.Changes("")
	left, deleted := map[string]int{"comment 5 large like": 5002, "photo 1 like": 5000, "photo 1 love": 3}, 0
	for _, change := range changes {
		require.Equal(t, "delete", change.Cause)
		if change.Type == "target_deleted" {
			deleted++
			continue
		}
		pile := change.Kind + " " + change.TargetID + " " + change.Reaction
		left[pile]--
		require.Equal(t, "reaction_removed", change.Type)
		require.Equal(t, left[pile], change.Count, pile)
	}
	assert.Equal(t, 603, deleted)
	assert.Zero(t, left["comment 5 large like"])
	assert.Less(t, left["photo 1 like"]+left["photo 1 love"], 5001)
}

func TestWhatJoinsABoardBetweenTwoStepsIsDeletedTooAndWhatLeavesIsNot(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores), stores.DB(t)
	board := server.Create(apptest.Board("1"))
	server.CreateOn(board, apptest.Comment("b"))
	large := server.CreateOn(board, apptest.Comment("c"))
	giveLikes(db, large, 5500)
	// The trigger commits with the step that shrinks the comment, as a request right after that step would.
	db.MustExec(`
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO likelock.comments VALUES ('a', '1');
			NEW.board_id := NULL;
			RETURN NEW;
		END $$;
		CREATE TRIGGER meddle BEFORE UPDATE ON likelock.comments FOR EACH ROW WHEN (NEW.like_count = 500) EXECUTE FUNCTION meddle()`)

	server.Delete(board)
	assert.Equal(t, 500, server.Read(large).LikeCount)
	assert.Equal(t, 1, number(db, `SELECT count(*) FROM likelock.targets`))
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
	assert.Zero(t, number(db, `SELECT count(*) FROM likelock.board_likes`))
}
