//go:build slow

package reactions_test

import (
	"net/url"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// memberJobs has the two calls that leave the member old with nothing.
var memberJobs = map[string]func(apptest.Client) apptest.Reply{
	"an erasure": func(c apptest.Client) apptest.Reply { return call(c, "DELETE /members/old") },
	"a merge":    func(c apptest.Client) apptest.Reply { return call(c, "POST /members/old/merge", `{"into":"anna"}`) },
}

// holding runs a statement in a transaction that stays open, as another program might.
func holding(t *testing.T, db *sqlx.DB, statement string) *sqlx.Tx {
	tx := db.MustBegin()
	t.Cleanup(func() { _ = tx.Rollback() })
	tx.MustExec(statement)
	return tx
}

// whileBlocked starts a call, and gives its reply later. It returns once the call waits for a row that holder has.
func whileBlocked(t *testing.T, db *sqlx.DB, holder *sqlx.Tx, send func() apptest.Reply) <-chan apptest.Reply {
	var pid int
	require.NoError(t, holder.Get(&pid, `SELECT pg_backend_pid()`))
	reply := make(chan apptest.Reply, 1)
	go func() { reply <- send() }()
	apptest.Await(t, true, func() (blocked bool) {
		assert.NoError(t, db.Get(&blocked, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`, pid))
		return blocked
	})
	return reply
}

func TestAJobThatHasChangedOnlyAVoidDoesNotSayThatNothingWasApplied(t *testing.T) {
	stores, one, _ := serveTwo(t, "--lock-wait=200ms")
	db := stores.DB(t)
	board := one.Create(apptest.Board("1"))
	for name, job := range memberJobs {
		call(one, "PUT /voids/"+url.PathEscape(name), `{"member_id":"old"}`).Expect(201)
		one.Like(board, "old")
		holder := holding(t, db, `SELECT FROM likelock.stored_targets FOR UPDATE`)
		job(one).Problem(504, "outcome_unknown")
		assert.Equal(t, "1 0", fields(call(one, "GET /members/old"), "reactions", "voids"), name)
		job(one).Expect(503) // This one has changed nothing.
		require.NoError(t, holder.Rollback())
		job(one).Expect(204)
	}
}

func TestAVoidThatIsMadeDuringAJobDoesNotStayWithItsMember(t *testing.T) {
	stores, one, two := serveTwo(t, "--lock-wait=30s")
	db := stores.DB(t)
	call(one, "PUT /targets/board/held").Expect(201)
	call(one, "PUT /targets/board/2", `{"owner":"cy"}`).Expect(201)
	for name, job := range memberJobs {
		writeAll(one, "old react board:held")
		holder := holding(t, db, `SELECT FROM likelock.stored_targets WHERE id = 'held' FOR UPDATE`)
		reply := whileBlocked(t, db, holder, func() apptest.Reply { return job(one) })
		writeAll(two, "old react board:2 like "+longAgo) // It stands for one that the job has yet to reach.
		assert.Equal(t, "1", fields(call(two, "PUT /voids/v", `{"member_id":"old","owner":"cy"}`), "reactions"))
		require.NoError(t, holder.Rollback())
		(<-reply).Expect(204)
		call(two, "DELETE /voids/v").Expect(204)
		assert.Equal(t, "0", fields(call(two, "GET /members/old"), "reactions"), name)
	}
}

func TestAnErasureLeavesNoVoidedReactionThatAMergeMovesMeanwhile(t *testing.T) {
	stores, one, _ := serveTwo(t, "--lock-wait=30s")
	db := stores.DB(t)
	one.Create(apptest.Board("into"))
	one.Like(one.Create(apptest.Board("from")), "old")
	call(one, "PUT /voids/v", `{"member_id":"old"}`).Expect(201)
	merge := holding(t, db, `
		WITH moved AS (DELETE FROM likelock.voided_reactions RETURNING *)
		INSERT INTO likelock.voided_reactions (target, shard, void, reaction, reacted_at, timed)
		SELECT key, stored_targets.shard, void, reaction, reacted_at, timed FROM moved, likelock.stored_targets WHERE id = 'into'`)
	reply := whileBlocked(t, db, merge, func() apptest.Reply { return call(one, "DELETE /members/old") })
	require.NoError(t, merge.Commit())
	(<-reply).Expect(204)
	var left int
	require.NoError(t, db.Get(&left, `SELECT count(*) FROM likelock.voided_reactions`))
	assert.Zero(t, left)
}

func TestAMergeThatIsRefusedHalfwayDoesNotSayThatNothingWasApplied(t *testing.T) {
	stores, one, _ := serveTwo(t)
	db := stores.DB(t)
	apptest.Fill(db, `SELECT 'from' AS id, n AS member_id FROM generate_series(1, 600) n`)
	one.Create(apptest.Board("into"))
	// The trigger stands for a caller who puts into below from, between two steps.
	db.MustExec(`
		CREATE FUNCTION move_below() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			NEW.parent_kind := 'board';
			NEW.parent_id := 'from';
			RETURN NEW;
		END $$;
		CREATE TRIGGER move_below BEFORE UPDATE ON likelock.stored_targets
		FOR EACH ROW WHEN (NEW.id = 'into' AND NEW.counts <> OLD.counts) EXECUTE FUNCTION move_below()`)
	call(one, "POST /targets/board/from/merge", `{"into":"into"}`).Problem(504, "outcome_unknown")
	call(one, "POST /targets/board/from/merge", `{"into":"into"}`).Problem(409, "parent_conflict")
	assert.Equal(t, 600, one.Read(apptest.Board("from")).LikeCount+one.Read(apptest.Board("into")).LikeCount)
}

func TestNobodyIsNotifiedOfAPrivateReactionThatIsDeletedBeforeTheFeedIsRead(t *testing.T) {
	stores, one, _ := serveTwo(t)
	call(one, "PUT /changes", `{"retention":"1h"}`).Expect(204)
	call(one, "PUT /kinds/answer", answerKind).Expect(201)
	call(one, "PUT /targets/answer/1", `{"owner":"cy"}`).Expect(201)
	numbering := holding(t, stores.DB(t), `SELECT FROM likelock.feed_bounds FOR UPDATE`)
	for _, write := range []string{"ann react answer:1 bookmark", "ann unreact answer:1 bookmark", "ann react answer:1 love"} {
		writeAll(one, write)
	}
	call(one, "DELETE /kinds/answer/reactions/bookmark").Expect(204)
	require.NoError(t, numbering.Rollback())
	apptest.Await(t, []string{"bookmark true false", "bookmark true <nil>", "love false true"}, func() []string {
		return items(call(one, "GET /changes"), "reaction", "private", "notify")
	})
}
