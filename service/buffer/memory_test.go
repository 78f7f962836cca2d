//go:build slow

package buffer

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/service/model"
)

func TestABoardTooLargeForRedisIsRefusedAlone(t *testing.T) {
	// The first is loaded while its writer waits, and the second in the background.
	for _, likes := range []int{largeLoad, largeLoad + 1} {
		t.Run(strconv.Itoa(likes), func(t *testing.T) {
			w := newWorld(t)
			n := w.start(buffered)
			w.AddBoard("big", likes, strings.Repeat("m", 200))
			n.Like("small", "ann")
			require.NoError(t, w.redis.ConfigSet(t.Context(), "maxmemory", "5mb").Err())

			for i := range 3 {
				_, err := n.Try(servicetest.Write{Target: board("big"), Member: "ann", Effect: model.React})
				assert.ErrorAs(t, err, new(model.OverloadedError))
				assert.ErrorContains(t, err, "maxmemory")
				require.True(t, n.Like("small", strconv.Itoa(i)).Changed)
				require.True(t, n.Like("new"+strconv.Itoa(i), "ann").Changed)
			}
			assert.NotContains(t, w.redis.Info(t.Context(), "errorstats").Val(), "OOM")
			assert.Empty(t, w.redis.Keys(t.Context(), "*:members:big").Val())
			assert.EqualValues(t, likes, n.counts("big")[0])
		})
	}
}
