//go:build slow

// Package fair_test tests that one caller cannot take what all callers share.
package fair_test

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

// slowLists is a server on which each list of a member's likes waits in
// PostgreSQL, as if it were long. Boards and their likes are not held up.
type slowLists struct {
	*apptest.Server
	t       *testing.T
	db      *sqlx.DB
	lock    *sqlx.Tx
	sending sync.WaitGroup
	// refused gets the first reply to a list that found the queue full.
	refused chan apptest.Reply
}

func newSlowLists(t *testing.T, flags ...string) *slowLists {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, append(flags, "--jwt-secret="+apptest.JWTSecret, "--rate-limit=off")...)
	s := &slowLists{Server: server, t: t, db: stores.DB(t), refused: make(chan apptest.Reply, 1)}
	// All reactions are in one table, so only the function that lists a member's can be made to wait.
	var function string
	require.NoError(t, s.db.Get(&function, `SELECT pg_get_functiondef('likelock.member_reactions'::regproc)`))
	s.db.MustExec(strings.Replace(function, "$function$", "$function$ SELECT pg_advisory_xact_lock_shared(1);", 1))
	s.lock = s.db.MustBegin()
	s.lock.MustExec(`SELECT pg_advisory_xact_lock(1)`)
	t.Cleanup(func() {
		_ = s.lock.Rollback()
		s.sending.Wait()
	})
	return s
}

// send keeps so many lists of member under way until each succeeds or finds the queue full.
func (s *slowLists) send(member string, lists int) {
	client := s.Bearer(apptest.Token(s.t, member, time.Hour))
	for range lists {
		s.sending.Go(func() {
			for s.t.Context().Err() == nil {
				reply := client.DoContext(s.t.Context(), "GET", "/api/v1/members/"+member+"/likes", nil)
				if reply.Status == 200 {
					return
				}
				if reply.Status == 429 && !strings.Contains(string(reply.Body), "has waited") {
					select {
					case s.refused <- reply:
					default:
					}
					return
				}
			}
		})
	}
}

// awaitConnections waits until lists occupy exactly n connections.
func (s *slowLists) awaitConnections(n int) {
	var held int
	require.Eventually(s.t, func() bool {
		return s.db.Get(&held, `
			SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%member_reactions%'`) == nil && held == n
	}, apptest.Patience, 20*time.Millisecond, "lists should hold %d connections", n)
}

func TestOneCallersListsTakeOneConnection(t *testing.T) {
	s := newSlowLists(t)
	s.Create(apptest.Board("1"))
	s.send("ann", 80)

	select {
	case reply := <-s.refused:
		assert.Contains(t, reply.Problem(429, "rate_limited").Detail, "32 lists")
	case <-time.After(apptest.Patience):
		t.Fatal("no list was refused")
	}
	s.awaitConnections(1)
	assert.Len(t, apptest.ReadAll[apptest.Counts](s.Client, "/api/v1/boards"), 1, "another caller's list")

	require.NoError(t, s.lock.Rollback())
	ann := s.Bearer(apptest.Token(t, "ann", time.Hour))
	require.Eventually(t, func() bool { return ann.Get("/api/v1/members/ann/likes").Status == 200 }, apptest.Patience, 20*time.Millisecond)
}

func TestManyCallersListsHoldUpNoOtherWork(t *testing.T) {
	s := newSlowLists(t, "--like-mode=buffered")
	// Buffered mode loads a board with this many likes page by page.
	apptest.Fill(s.db, `SELECT '1' AS id, generate_series(1, 3000) AS member_id`)
	for member := range 20 {
		s.send(strconv.Itoa(member), 4)
	}
	s.awaitConnections(3)

	assert.Equal(t, 3000, s.Read(apptest.Board("1")).LikeCount)
	assert.Equal(t, 3001, s.Like(apptest.Board("1"), "ann").LikeCount)
	s.Get("/readyz").Expect(200)
	s.awaitConnections(3)
}
