//go:build slow

package large_test

import (
	"testing"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestABuildWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	testBuildBesideWrites(t, apptest.Stores{DatabaseURL: stacktest.PgBouncer(t, stacktest.Database(t)), RedisURL: stacktest.Redis(t).URL()})
}
