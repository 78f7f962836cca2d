//go:build slow

package relay_test

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// serveLinked starts two servers, each with its own link to the stores.
func serveLinked(t *testing.T, flags ...string) (stores apptest.Stores, servers []server, links []*apptest.Link) {
	t.Helper()
	stores = apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: stacktest.Redis(t).URL()}
	for range 2 {
		link := apptest.NewLink(t, stores)
		links, servers = append(links, link), append(servers, start(t, link.Stores, flags...))
	}
	servers[0].Create(board)
	return stores, servers, links
}

// unknownOn gives the members whose toggles have got 504 from a server so far.
func (l *load) unknownOn(server int) (members []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, toggle := range l.toggles {
		if toggle.server == server && toggle.reply.Status == http.StatusGatewayTimeout {
			members = append(members, toggle.member)
		}
	}
	return members
}

func TestARelayedLikeThatGot504DoesNotFollowItsUnlike(t *testing.T) {
	t.Parallel()
	untilCaught(t, func(t *testing.T) bool {
		stores, servers, links := serveLinked(t, "--lock-lease=1s", "--lock-wait=30s")
		load := startLoad(t, servers)
		holder := awaitHolder(t, servers)
		other, link := 1-holder, links[holder]

		link.StallAt(memberPrefix(other))
		apptest.Until(t, "a batch with relayed likes is held in the link", link.Stalled)
		load.stopped.Store(true)
		apptest.Until(t, "the other server has answered its clients", func() bool { return load.running[other].Load() == 0 })
		unknown := load.unknownOn(other)
		var unlikes sync.WaitGroup
		for _, member := range unknown {
			unlikes.Go(func() {
				reply := servers[other].As(member).Do(http.MethodDelete, board.Path("/like"), nil)
				assert.Equal(t, http.StatusOK, reply.Status, reply)
			})
		}
		unlikes.Wait()

		link.Wake()
		apptest.Until(t, "PostgreSQL has answered the batch", link.Delivered)
		servers[holder].Stop() // It first finishes all that it has taken.
		var liking []string
		require.NoError(t, stores.DB(t).Select(&liking, `SELECT member_id FROM likelock.board_likes`))
		cameBack := slices.DeleteFunc(liking, func(member string) bool { return !slices.Contains(unknown, member) })
		assert.Empty(t, cameBack, "likes that came back, of %d", len(unknown))
		return len(unknown) > 0
	})
}

func TestABufferedLikeThatGot504DoesNotFollowItsUnlike(t *testing.T) {
	t.Parallel()
	const member = "the-held-member"
	_, servers, links := serveLinked(t, "--like-mode=buffered")
	// This loads the board and the script, so that the next like needs only one message.
	servers[0].As("first").Do(http.MethodPut, board.Path("/like"), nil).Expect(http.StatusOK)

	links[0].StallAt(member)
	servers[0].As(member).Do(http.MethodPut, board.Path("/like"), nil).Problem(http.StatusGatewayTimeout, "outcome_unknown")
	servers[1].As(member).Do(http.MethodDelete, board.Path("/like"), nil).Expect(http.StatusOK)
	links[0].Wake()
	apptest.Until(t, "Redis has answered the like", links[0].Delivered)

	state := apptest.JSON[apptest.LikeState](servers[1].As(member).Get(board.Path("/like")).Expect(http.StatusOK))
	assert.False(t, state.Liked, "the like came back")
	assert.Equal(t, 1, state.LikeCount)
}
