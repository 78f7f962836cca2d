//go:build slow

package postgres

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// withLog runs test in both modes, each on a PostgreSQL of its own. log reads that server's log.
func withLog(t *testing.T, test func(t *testing.T, stores apptest.Stores, flags []string, log func() string)) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			postgres := stacktest.Postgres(t, "fsync=off")
			flags := []string{"--like-mode=" + mode, "--view-mode=" + mode, "--flush-interval=50ms"}
			test(t, storesAt(t, postgres.URL()), flags, func() string {
				text, err := os.ReadFile(postgres.LogPath())
				require.NoError(t, err)
				return string(text)
			})
		})
	}
}

func call(c apptest.Client, request string, body ...any) apptest.Reply {
	method, path, _ := strings.Cut(request, " ")
	return c.Do(method, "/api/v1"+path, append(body, nil)[0])
}

func TestOrdinaryTrafficRaisesNoSQLError(t *testing.T) {
	withLog(t, func(t *testing.T, stores apptest.Stores, flags []string, log func() string) {
		flags = append(flags, "--auto-create")
		one, two := apptest.Serve(t, stores, flags...).Client, apptest.Serve(t, stores, flags...).Client
		call(one, "PUT /changes", `{"retention":"7d"}`).Expect(204)
		one.Create(board)
		apptest.Concurrently(60, 6, func(i int) bool {
			server, member := []apptest.Client{one, two}[i%2], fmt.Sprint("member ", i%20)
			server.Like(board, member)
			server.View(board)
			return server.Toggle(board, member).Liked
		})
		ann := two.As("ann")

		// The second server has not heard of these changes when it writes.
		call(one, "PUT /kinds/board", `{"reactions":{"up":{"group":"vote"},"spare":{}}}`).Expect(200)
		call(ann, "PUT /targets/board/15/reactions/up").Expect(200)
		call(one, "PUT /kinds/board", `{"reactions":{"down":{"group":"vote"}}}`).Expect(200)
		call(ann, "PUT /targets/board/15/reactions/down").Expect(200)
		call(one, "DELETE /kinds/board/reactions/spare").Expect(204)
		call(ann, "PUT /targets/board/15/reactions/spare").Problem(404, "reaction_not_found")
		call(one, "PUT /members/spam/ban").Expect(204)
		call(two.As("spam"), "PUT /targets/board/15/reactions/up").Problem(403, "member_banned")
		call(one, "PUT /kinds/photo").Expect(201)
		call(two, "GET /targets/photo").Expect(200)
		call(one, "DELETE /kinds/photo").Expect(204)
		call(ann, "PUT /targets/photo/1/reactions/like").Problem(404, "kind_not_found")

		// Repeats and refusals are ordinary too.
		call(one, "PUT /members/spam/ban").Expect(204)
		call(one, "PUT /boards/15").Expect(200)
		call(one, "PUT /comments/1", `{"board_id":"absent"}`).Problem(404, "board_not_found")
		call(one, "DELETE /kinds/board/reactions/down").Problem(409, "kind_conflict")
		call(ann, "PUT /boards/new/like").Expect(200)
		call(one, "PUT /targets/board/15", `{"state":"locked"}`).Expect(200)
		call(ann, "PUT /boards/15/like").Problem(409, "target_locked")
		call(one, "DELETE /members/ann").Expect(204)
		one.Delete(board)
		call(ann, "PUT /boards/15/like").Problem(404, "board_not_found")
		apptest.AwaitRankings(t, stores.DB(t), apptest.Patience)

		assert.Empty(t, regexp.MustCompile(`ERROR: .*(\n.*){0,4}`).FindAllString(log(), -1))
	})
}

func TestNoMembersIDIsLoggedWhenAStatementTimesOut(t *testing.T) {
	withLog(t, func(t *testing.T, stores apptest.Stores, flags []string, log func() string) {
		const member = "private-member"
		server := apptest.Serve(t, stores, append(flags, "--lock-wait=300ms")...)
		call(server.Client, "PUT /kinds/board", `{"reactions":{"up":{}}}`).Expect(200)
		server.Create(board)
		holder := stores.DB(t).MustBegin()
		holder.MustExec(`LOCK likelock.stored_reactions`)

		requests := []string{
			"PUT /boards/15/like", "PUT /targets/board/15/reactions/up", "GET /members/" + member + "/likes", "DELETE /members/" + member,
		}
		apptest.Concurrently(len(requests), len(requests), func(i int) bool {
			return assert.GreaterOrEqual(t, call(server.As(member), requests[i]).Status, 503, requests[i])
		})
		apptest.Until(t, "the write and the list to be logged", func() bool {
			// A buffered server reads a target before it writes to it.
			return regexp.MustCompile(`likelock\.(write|look_up)\(`).MatchString(log()) && strings.Contains(log(), "likelock.member_reactions(")
		})
		require.NoError(t, holder.Rollback())
		assert.NotContains(t, log(), member)
	})
}
