package stack

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMissingProgramSaysHowToGetIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(redisProgram.env, "")
	missing := redisProgram
	missing.folders = nil
	_, err := missing.find()
	require.EqualError(t, err, "redis-server is not installed: run `apt-get install redis-server` or "+
		"`brew install redis`, or set LIKELOCK_REDIS_BIN to its path")
}
