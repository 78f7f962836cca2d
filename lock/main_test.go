package lock_test

import (
	"flag"
	"log"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) {
	// Most of these tests wait for a lease, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	logging.Disable() // go-redis reports each failed dial of the outage tests.
	stacktest.RunExamples(m)
}
