//go:build oldredis

package redis_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// LIKELOCK_REDIS_BIN must name a Redis 6.2, as it does under make test-compat.
func TestAnOldRedisIsNamedAndServesDurableLikes(t *testing.T) {
	stores := apptest.NewStores(t)
	assert.Contains(t, refusesToStart(t, stores), "7.0 or later")
	refusesOnlySearches(t, apptest.Serve(t, stores, "--view-window=1h"), "7.0 or later")
}
