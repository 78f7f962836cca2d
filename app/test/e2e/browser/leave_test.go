//go:build slow

package browser_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// stored waits until the server has ann's like.
func (b *blog) stored(target apptest.Target) {
	b.t.Helper()
	b.eventually("ann's click on the server", func() bool { return b.api.Liked(target, "ann").Liked })
}

func TestAClickThatWaitsForItsTokenOutlivesThePage(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	b.tokenHangs.Store(true)
	b.click("[board]")
	b.leave()
	b.stored(post)
}

func TestAClickThatWaitsForAnEarlierWriteOutlivesThePage(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	const answer = "/api/v1/targets/answer/5"
	votes := func() int { return len(apptest.JSON[struct{ Mine []string }](b.api.As("ann").Get(answer)).Mine) }
	b.gate.spoil("PUT /up", b.gate.applied(hang))
	likes := b.gate.stall("PUT /like")
	b.click("[reaction=up]", "[board]")
	b.eventually("the first writes", func() bool { return votes() == 1 && likes.Load() == 1 })
	b.click("[reaction=down]", "[reaction=down]", "[board]")
	b.leave()
	b.eventually("no vote", func() bool { return votes() == 0 })
	b.eventually("the outdated like is called off", func() bool { return likes.Load() == 0 })

	t.Log("if the earlier write lands last all the same, the next page mends that")
	b.api.As("ann").Do(http.MethodPut, answer+"/reactions/up", nil).Expect(http.StatusOK)
	b.visit(b.url)
	b.eventually("no vote", func() bool { return votes() == 0 })
	b.shows("[reaction]", "Vote up, not pressed, 0", "Vote down, not pressed, 0")
}

func TestTheNextPageSendsAClickThatHadNoToken(t *testing.T) {
	b := newBlog(t)
	other := b.api.Create(apptest.Board("16"))
	b.signIn("ann")
	b.tokenHangs.Store(true)
	b.visit(b.url)
	b.eval("post.click(), add(16).click()")
	b.leave()
	b.tokenHangs.Store(false)
	b.visit(b.url)
	b.stored(post)
	b.stored(other) // This page has no button for it.
	b.hearts("Like, pressed, 1", "Like, not pressed, 1")
	b.await("localStorage.length", "0")
}

func TestAKeptClickIsNotSentAsAnotherMemberOrLongAfter(t *testing.T) {
	b := newBlog(t)
	b.visitAsAnn()
	likes := b.gate.stall("PUT /like")
	b.click("[board]")
	b.eventually("the write", func() bool { return likes.Load() == 1 })
	b.leave()
	b.gate.faults.Clear()

	b.signIn("bob")
	b.visit(b.url)
	b.hearts("Like, not pressed, 0", "Like, pressed, 1")
	b.eval(`Date.now = () => new Date().getTime() + 6 * 60_000`)
	b.signIn("ann")
	b.eval("configure()")
	b.hearts("Like, not pressed, 0", "Like, not pressed, 1")
	assert.Zero(t, b.gate.writes.Load())
}
