package stacktest

import (
	"context"
	"log"
	"os"

	"github.com/likelock/likelock/app/tools/stack"
)

// RunExamples runs a package's tests with a Redis at $REDIS_ADDR, for its Go
// examples, which have no testing.T to start one with. Call it from TestMain.
func RunExamples(m interface{ Run() int }) {
	dir, err := os.MkdirTemp("", "likelock-examples")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	server, err := stack.StartRedis(context.Background(), dir)
	if err != nil {
		log.Panic(err)
	}
	defer server.Kill()
	if err := os.Setenv("REDIS_ADDR", server.Addr()); err != nil {
		log.Panic(err)
	}
	m.Run() // the test binary exits with its result
}
