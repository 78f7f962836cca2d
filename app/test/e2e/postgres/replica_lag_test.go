//go:build slow

package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// awaitServed waits until the standby answers the list at path.
func (s replicaServer) awaitServed(t *testing.T, path string) {
	t.Helper()
	before := s.reads("served")
	apptest.Until(t, "the standby to serve "+path, func() bool {
		s.Get("/api/v1" + path).Expect(200)
		return s.reads("served") > before
	})
}

func TestListsComeFromTheStandbyAndOutliveIt(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary, "fsync=off")
	server := serveWithReplica(t, storesAt(t, primary.URL()), standby.URL())
	server.Like(server.Create(board), "ann")
	for _, path := range []string{
		"/boards", "/boards?sort=likes", "/boards/15/comments?sort=likes", "/boards/15/likes", "/members/ann/likes",
		"/targets/board?sort=like", "/targets/board/15/reactions/like", "/members/ann/reactions",
	} {
		server.awaitServed(t, path)
	}
	assert.Zero(t, server.reads("failed"))

	for _, fault := range []struct{ strike, heal func() }{
		{standby.Freeze, standby.Thaw},
		{standby.Kill, func() { require.NoError(t, standby.Start(t.Context())) }},
	} {
		fault.strike()
		before := server.reads("unusable")
		for _, likes := range apptest.Concurrently(8, 8, func(int) []any { return apptest.ReadAll[any](server.Client, "/api/v1/boards/15/likes") }) {
			assert.Len(t, likes, 1)
		}
		assert.Equal(t, before+8, server.reads("unusable"))
		fault.heal()
		server.awaitServed(t, "/boards")
	}
}

func TestRankingsAndStatisticsComeFromTheStandbyAndOutliveIt(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary, "fsync=off")
	server := serveWithReplica(t, storesAt(t, primary.URL()), standby.URL())
	server.Do("PUT", "/api/v1/targets/board/15", `{"owner":"bob","tags":["go"]}`).Expect(201)
	server.Like(board, "ann")
	shows := func(path, want string) bool {
		return strings.Contains(string(server.Get("/api/v1"+path).Expect(200).Body), want)
	}
	reads := map[string]string{
		"/rankings/targets?kind=board&by=like":        `"count":1`,
		"/rankings/targets?kind=board&by=like&tag=go": `"count":1`,
		"/targets/board/15/stats?days=2":              `"like":1`,
		"/members/bob/received":                       `"like":1`,
	}
	for path, want := range reads {
		apptest.Until(t, "the standby to have the like in "+path, func() bool {
			served, unusable := server.reads("served"), server.reads("unusable")
			return shows(path, want) && server.reads("served") > served && server.reads("unusable") == unusable
		})
	}
	assert.Zero(t, server.reads("failed"))

	standby.Kill()
	for path, want := range reads {
		assert.True(t, shows(path, want), path)
	}
}

func TestAStandbyThatLagsDelaysNoCountAndIsGivenUp(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary, "fsync=off")
	server := serveWithReplica(t, storesAt(t, primary.URL()), standby.URL())
	ann := server.Bearer(apptest.Token(t, "ann", time.Hour))
	deleted := server.Create(apptest.Board("deleted"))
	server.Like(deleted, "ann")
	server.Like(server.Create(board), "ann")
	stacktest.CatchUp(t, primary, standby)
	server.awaitServed(t, "/boards")

	resume := stacktest.PauseReplay(t, standby)
	server.Delete(deleted)
	server.Do("PUT", "/api/v1/targets/board/15", `{"state":"hidden"}`).Expect(200)
	created := server.Create(apptest.Board("created"))
	assert.Equal(t, 1, server.Like(created, "bob").LikeCount)

	assert.Equal(t, 1, server.Read(created).LikeCount)
	ann.Get(board.Path("")).Problem(404, "board_not_found")
	for _, list := range []string{created.Path("/likes"), created.Path("/comments"), "/api/v1/targets/board/created/reactions/like"} {
		server.Get(list).Expect(200)
	}
	// The standby has both of ann's likes for as long as it is paused.
	apptest.Until(t, "the hidden and the deleted board to leave the list", func() bool {
		before := server.reads("served")
		likes := apptest.ReadAll[any](ann, "/api/v1/members/ann/likes")
		if server.reads("served") > before {
			assert.Len(t, likes, 2)
		}
		return len(likes) == 0
	})
	server.Await(standbyGivenUp + `.*it lags`)

	resume()
	server.awaitServed(t, "/boards")
	assert.Empty(t, apptest.ReadAll[any](ann, "/api/v1/members/ann/likes"))
}
