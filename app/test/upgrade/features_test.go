//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const boardAsTarget = "/api/v1/targets/board/15"

// newFeatures are the writes whose data a server of the release would ignore.
var newFeatures = []struct {
	path   string
	body   any
	status int
}{
	{"/api/v1/kinds/photo", nil, http.StatusCreated},
	{"/api/v1/kinds/board", `{"reactions":{"love":{}}}`, http.StatusOK},
	{boardAsTarget, `{"state":"locked"}`, http.StatusOK},
	{boardAsTarget, `{"owner":"ann"}`, http.StatusOK},
	{boardAsTarget, `{"tags":["go"]}`, http.StatusOK},
	{"/api/v1/targets/comment/7", `{"state":"hidden"}`, http.StatusCreated},
	{"/api/v1/members/spammer/ban", nil, http.StatusNoContent},
	{"/api/v1/changes", `{"retention":"7d"}`, http.StatusNoContent},
}

func TestNewFeaturesWaitUntilTheReleaseHasStopped(t *testing.T) {
	eachMode(t, func(t *testing.T, mode string) {
		stores, flags := apptest.NewStores(t), serveFlags(mode, "20ms")
		old := apptest.BuildRelease(t).Serve(t, stores, flags...)
		old.Create(board)
		current := apptest.Serve(t, stores, flags...)
		stored := func() (all []string) {
			for _, path := range []string{"/api/v1/kinds", "/api/v1/bans", boardAsTarget, "/api/v1/targets/comment"} {
				all = append(all, string(current.Get(path).Expect(http.StatusOK).Body))
			}
			return all
		}

		before := stored()
		for _, write := range newFeatures {
			current.Do(http.MethodPut, write.path, write.body).Problem(http.StatusConflict, "upgrade_in_progress")
		}
		assert.Equal(t, before, stored(), "a refused write left something")

		require.Zero(t, old.Stop().Status)
		for _, write := range newFeatures {
			current.Do(http.MethodPut, write.path, write.body).Expect(write.status)
		}
		assert.JSONEq(t, `{"kind":"board","id":"15","state":"locked","view_count":0,"reactions":{"like":0,"love":0},"owner":"ann","tags":["go"]}`,
			string(current.Get(boardAsTarget).Body))
	})
}

func TestAKilledServerOfTheReleaseDelaysNewFeaturesOnlyUntilItsHeartbeatEnds(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	old := apptest.BuildRelease(t).Serve(t, stores)
	current := apptest.Serve(t, stores)
	putKind := func() apptest.Reply { return current.Do(http.MethodPut, "/api/v1/kinds/photo", nil) }
	putKind().Problem(http.StatusConflict, "upgrade_in_progress")
	old.Kill()
	require.Eventually(t, func() bool { return putKind().Status == http.StatusCreated }, apptest.Patience, 100*time.Millisecond)
}

type batchResult struct {
	Status, Count    int
	Changed, Counted bool
}

func TestNewRoutesAndBatchesAreExactBesideTheRelease(t *testing.T) {
	eachMode(t, func(t *testing.T, mode string) {
		stores, flags := apptest.NewStores(t), serveFlags(mode, "20ms")
		old := apptest.BuildRelease(t).Serve(t, stores, flags...)
		old.Create(board)
		current := apptest.Serve(t, stores, flags...)
		batch := func(name, action string) batchResult {
			results := apptest.JSON[struct{ Results []batchResult }](current.As(name).Do(http.MethodPost, "/api/v1/batch",
				`{"writes":[{"action":"`+action+`","target":"board:15"},{"action":"view","target":"board:15"}]}`)).Results
			if !assert.Len(t, results, 2) {
				return batchResult{}
			}
			assert.Equal(t, [2]int{http.StatusOK, http.StatusOK}, [2]int{results[0].Status, results[1].Status})
			return results[0]
		}
		// Each of the three ways likes or unlikes, and tells whether that changed the count, and to what.
		ways := []func(name, method string) (bool, int){
			func(name, method string) (bool, int) {
				reply := apptest.JSON[apptest.LikeState](old.As(name).Do(method, board.Path("/like"), nil))
				return reply.Changed, reply.LikeCount
			},
			func(name, method string) (bool, int) {
				reply := apptest.JSON[struct {
					Changed   bool
					Reactions map[string]int
				}](current.As(name).Do(method, boardAsTarget+"/reactions/like", nil))
				return reply.Changed, reply.Reactions["like"]
			},
			func(name, method string) (bool, int) {
				result := batch(name, map[string]string{http.MethodPut: "react", http.MethodDelete: "unreact"}[method])
				return result.Changed, result.Count
			},
		}
		// Each member writes in one way, and repeats it in the other two. The counts that they saw are sorted.
		writeAll := func(members int, method string) []int {
			return slices.Sorted(slices.Values(apptest.Concurrently(members, 16, func(i int) int {
				changed, count := ways[i%3](member(i), method)
				assert.True(t, changed)
				for _, way := range []int{(i + 1) % 3, (i + 2) % 3} {
					changed, _ = ways[way](member(i), method)
					assert.False(t, changed)
				}
				return count
			})))
		}

		const members, leavers = 150, 60
		for i, count := range writeAll(members, http.MethodPut) {
			require.Equal(t, i+1, count)
		}
		for i, count := range writeAll(leavers, http.MethodDelete) {
			require.Equal(t, members-leavers+i, count)
		}
		assert.False(t, old.As(member(0)).View(board).Counted, "a batch's view opens the release's window")
		for _, server := range []*apptest.Server{old, current} {
			assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: members - leavers, ViewCount: members}, server.Read(board))
			require.Zero(t, server.Stop().Status)
		}
		assert.Contains(t, run(t, apptest.Build(t), stores, "verify"), fmt.Sprintf("likes: %d, differences: 0", members-leavers))
	})
}

// A transaction that has written holds up the migration that adds triggers, and
// one that has only read holds up the one that adds columns.
func TestAMigrationWaitsForALongTransactionWithoutStoppingLikes(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"reader": `SELECT count(*) FROM likelock.boards`,
		"writer": `INSERT INTO likelock.boards (id) VALUES ('other')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stores, binary := apptest.NewStores(t), apptest.Build(t)
			old, db := apptest.BuildRelease(t).Serve(t, stores, serveFlags("durable", "1s")...), stores.DB(t)
			old.Create(board)
			long := db.MustBegin()
			defer func() { _ = long.Rollback() }() // It is committed unless the test has failed.
			long.MustExec(statement)
			binary.Env = stores.Env()
			migration := binary.Start(t, "migrate")

			// Each like is sent while the migration asks for the table. It would queue
			// behind that request, and fail, if the migration did not give way.
			const likes = 3
			for i := range likes {
				require.Eventually(t, func() (waits bool) {
					assert.NoError(t, db.Get(&waits, `SELECT EXISTS (SELECT FROM pg_locks
						WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
						AND relation = 'likelock.boards'::regclass AND NOT granted AND mode IN ('ShareRowExclusiveLock', 'AccessExclusiveLock'))`))
					return waits
				}, apptest.Patience, 10*time.Millisecond, "the migration does not ask for the table")
				require.Equal(t, i+1, old.Like(board, member(i)).LikeCount)
			}

			require.NoError(t, long.Commit())
			require.Zero(t, migration.Wait().Status)
			assert.Equal(t, likes+1, old.Like(board, "ann").LikeCount)
			assert.Equal(t, likes+2, apptest.Serve(t, stores).Like(board, "bob").LikeCount)
		})
	}
}
