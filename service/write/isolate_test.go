package write

import (
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/service/model"
)

// likeAtOnce likes each of n boards as two members, all at once, and gives the errors by member.
// The members of board 7 are "7 ann" and "7 bob".
func likeAtOnce(n node, boards int, effect model.Effect) map[string]error {
	var (
		mu     sync.Mutex
		failed = map[string]error{}
		all    sync.WaitGroup
	)
	for i := range boards {
		for _, member := range []string{"ann", "bob"} {
			all.Go(func() {
				id := strconv.Itoa(i)
				if _, err := n.Try(servicetest.Write{Target: board(id), Member: id + " " + member, Effect: effect, Create: true}); err != nil {
					mu.Lock()
					defer mu.Unlock()
					failed[id+" "+member] = err
				}
			})
		}
	}
	all.Wait()
	return failed
}

func TestOnlyTheWriteThatPostgreSQLRefusesFails(t *testing.T) {
	t.Parallel()
	const refuse = `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;`
	const annOn7 = ` FOR EACH ROW WHEN (new.member_id = '7 ann') `
	for name, c := range map[string]struct {
		rule   string
		failed []string
	}{
		"a constraint": {`ALTER TABLE likelock.stored_reactions ADD CHECK (member_id <> '7 ann')`, []string{"7 ann"}},
		"a deferred trigger": {refuse + `CREATE CONSTRAINT TRIGGER t AFTER INSERT ON likelock.stored_reactions
			DEFERRABLE INITIALLY DEFERRED` + annOn7 + `EXECUTE FUNCTION refuse()`, []string{"7 ann"}},
		"a trigger that skips the row": {`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
			CREATE TRIGGER t BEFORE INSERT ON likelock.stored_reactions` + annOn7 + `EXECUTE FUNCTION skip()`, []string{"7 ann"}},
		"a board that may not be created": {`ALTER TABLE likelock.stored_targets ADD CHECK (id <> '7')`, []string{"7 ann", "7 bob"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, n := start(t)
			w.SQL.MustExec(c.rule)
			// The first round creates the boards, and the last finds them there.
			for _, effect := range []model.Effect{model.React, model.Unreact, model.React} {
				failed := likeAtOnce(n, 200, effect)
				if effect == model.Unreact {
					continue
				}
				assert.ElementsMatch(t, c.failed, slices.Collect(maps.Keys(failed)))
				var likes, rows int
				require.NoError(t, w.SQL.QueryRow(`SELECT sum(like_count), (SELECT count(*) FROM likelock.board_likes) FROM likelock.boards`).Scan(&likes, &rows))
				assert.Equal(t, [2]int{400 - len(c.failed), 400 - len(c.failed)}, [2]int{likes, rows})
			}
		})
	}
}

func TestOnlyTheWriteWhoseLikeIsHeldWaits(t *testing.T) {
	w, n := start(t)
	require.Empty(t, likeAtOnce(n, 50, model.React))
	holder := w.SQL.MustBegin()
	t.Cleanup(func() { _ = holder.Rollback() })
	holder.MustExec(`SELECT FROM likelock.stored_reactions WHERE member_id = '7 ann' FOR SHARE`)

	done := make(chan map[string]error, 1)
	go func() { done <- likeAtOnce(n, 50, model.Unreact) }()
	require.Eventually(t, func() bool {
		var left []string
		return w.SQL.Select(&left, `SELECT member_id FROM likelock.board_likes`) == nil && slices.Equal(left, []string{"7 ann"})
	}, patience, tick, "every other unlike is applied, also bob's on the same board")
	_, err := n.Try(servicetest.Write{Target: board("7"), Member: "7 ann", Effect: model.Unreact, Deadline: time.Now().Add(300 * time.Millisecond)})
	require.ErrorIs(t, err, model.ErrWaitedTooLong)
	assert.Empty(t, done)

	require.NoError(t, holder.Rollback())
	assert.Empty(t, <-done)
	assert.Zero(t, w.Stored("7"))
}
