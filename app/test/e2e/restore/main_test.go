//go:build slow

// Package restore_test checks what servers do when their Redis meets a database
// that it does not match: an older state of their own, or that of another site.
package restore_test

import (
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/servicetest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

var buffered = []string{"--like-mode=buffered", "--view-mode=buffered", "--flush-interval=24h", "--metrics-listen=127.0.0.1:0"}

// backUp returns a function that puts the database back to its present state.
func backUp(t *testing.T, stores apptest.Stores) (restore func()) {
	return servicetest.BackUp(t, stores.DB(t))
}

// add gives a board a like and a view, and "coffee" a search, for each member from from to to-1.
func add(s *apptest.Server, board apptest.Target, from, to int) {
	for i := from; i < to; i++ {
		s.Like(board, "m"+strconv.Itoa(i))
		s.View(board)
		search(s, "coffee")
	}
}

func search(s *apptest.Server, keyword string) {
	s.Do("POST", "/api/v1/searches", map[string]string{"keyword": keyword}).Expect(http.StatusOK)
}

// flush saves all that is pending, which verify and the forgetting of a keyword do between them.
func flush(t *testing.T, stores apptest.Stores, s *apptest.Server) {
	t.Helper()
	s.Do("DELETE", "/api/v1/searches?keyword=none", nil).Expect(http.StatusNoContent)
	result := stores.Command(t, "verify")
	require.Zero(t, result.Status, result.Stderr)
}

// stored is a board's likes and views, and the searches for "coffee", in PostgreSQL.
func stored(db *sqlx.DB, board apptest.Target) (counts [3]int) {
	_ = db.QueryRow(`
		SELECT like_count, view_count, coalesce((SELECT count FROM likelock.searches WHERE keyword = 'coffee'), 0)
		FROM likelock.boards WHERE id = $1`, board.ID).Scan(&counts[0], &counts[1], &counts[2]) // The caller's comparison fails.
	return counts
}

func served(s *apptest.Server, board apptest.Target) [2]int {
	read := s.Read(board)
	return [2]int{read.LikeCount, read.ViewCount}
}

// ranking is the counts in the ranking of all time.
func ranking(s *apptest.Server) map[string]int {
	type item struct {
		Keyword string
		Count   int
	}
	counts := map[string]int{}
	for _, item := range apptest.JSON[apptest.Page[item]](s.Get("/api/v1/rankings/searches?window=all")).Items {
		counts[item.Keyword] = item.Count
	}
	return counts
}

func metrics(t *testing.T, s *apptest.Server) string {
	return string(apptest.NewClient(t, "http://"+s.Await(`msg="serving metrics" addr=(\S+)\s`)[1]).Get("/metrics").Body)
}
