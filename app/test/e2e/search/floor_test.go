//go:build slow

package search_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestByDefaultThePublicSeesOnlyWhatFiveHaveSearchedFor(t *testing.T) {
	t.Parallel()
	const emptied = "leaves a ranking of searches empty"
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--public=reads", "--jwt-secret="+apptest.JWTSecret)
	public, token := server.Anonymous(), server.Bearer(apptest.Token(t, "zoe", time.Hour))

	search(server.As("ann"), "spam")
	blockWord(server.Client, "PUT", "spam")
	assertEveryRanking(t, public)
	assert.NotContains(t, server.Stderr(), emptied, "it would be empty without the floor too")

	for _, member := range []string{"ann", "bob", "cy", "di"} {
		search(server.As(member), "12 elm street")
	}
	awaitSearchers(t, stores)
	assertEveryRanking(t, public)
	assertEveryRanking(t, token)

	search(token, "12 elm street")
	awaitSearchers(t, stores)
	assertEveryRanking(t, public, "12 elm street=5")
	log := server.Stop().Stderr
	assert.Equal(t, 1, strings.Count(log, emptied))
	assert.NotContains(t, log, "elm")
}
