//go:build slow

package search_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestACallerWithoutTheKeyCountsTwoHundredKeywordsAnHourOverAllServers(t *testing.T) {
	t.Parallel()
	stores, metrics := apptest.NewStores(t), stacktest.Port(t).Addr()
	flags := []string{"--public=searches", "--jwt-secret=" + apptest.JWTSecret, "--search-window=1s"}
	one := apptest.Serve(t, stores, append(flags, "--metrics-listen", metrics)...)
	two := apptest.Serve(t, stores, flags...)
	ann := apptest.Token(t, "ann", time.Hour)
	counted := func(name string, clients ...apptest.Client) (n int) {
		for _, reply := range apptest.Concurrently(210, 8, func(i int) keywordReply {
			return search(clients[i%len(clients)], name+strconv.Itoa(i))
		}) {
			if reply.Counted {
				n++
			}
		}
		return n
	}

	assert.True(t, search(one.Bearer(ann), "first").Counted)
	assert.Equal(t, 199, counted("token", one.Bearer(ann), two.Bearer(ann)))
	assert.Equal(t, 200, counted("address", two.Anonymous()))
	assert.Equal(t, 210, counted("backend", one.As("ann")))
	assert.True(t, search(one.Bearer(apptest.Token(t, "bob", time.Hour)), "bob's").Counted)
	awaitSaved(t, stores.DB(t), 1+199+200+210+1)

	overQuota := func() string {
		_, rest, _ := strings.Cut(string(apptest.NewClient(t, "http://"+metrics).Get("/metrics").Body), "\nlikelock_searches_over_quota_total ")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	before, err := strconv.Atoi(overQuota())
	assert.NoError(t, err)
	assert.False(t, search(one.Bearer(ann), "one more").Counted)
	assert.Equal(t, strconv.Itoa(before+1), overQuota())
	one.Await("level=WARN.*200 different keywords")

	// A keyword that is among the 200 counts again after its window.
	apptest.Await(t, true, func() bool { return search(one.Bearer(ann), "first").Counted })

	// The hour of one keyword ends, which makes room for one.
	redis := stores.Redis(t)
	const key = "likelock:keywords:member:ann"
	assert.InDelta(t, time.Hour, redis.PTTL(t.Context(), key).Val(), float64(apptest.Patience))
	assert.NoError(t, redis.ZIncrBy(t.Context(), key, -float64(time.Hour.Milliseconds()), redis.ZRange(t.Context(), key, 0, 0).Val()[0]).Err())
	assert.True(t, search(one.Bearer(ann), "one more").Counted)
	assert.False(t, search(one.Bearer(ann), "two more").Counted)

	one.Do("DELETE", "/api/v1/members/ann", nil).Expect(204)
	assert.Zero(t, redis.Exists(t.Context(), key).Val(), "an erasure leaves nothing of what the member searched for")
}
