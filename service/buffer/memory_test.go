package buffer

import (
	"strconv"
	"testing"
	"time"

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
			w.SQL.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('big', $1)`, likes)
			w.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT 'big', repeat('m', 200) || i FROM generate_series(1, $1::int) AS i`, likes)
			n.Like("small", "ann")
			require.NoError(t, w.redis.ConfigSet(t.Context(), "maxmemory", "5mb").Err())

			for i := range 3 {
				_, err := n.Try(servicetest.Write{Target: board("big"), Member: "ann", Effect: model.Like, Deadline: time.Now().Add(patience)})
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
