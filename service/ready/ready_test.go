package ready_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/service/ready"
)

func TestProbesShareACheckThatOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks, down := 0, errors.New("down")
		probe := ready.NewProbe(func(ctx context.Context) error {
			checks++
			time.Sleep(4 * time.Second)
			assert.NoError(t, ctx.Err())
			return down
		})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		var probes sync.WaitGroup
		probes.Go(func() { _ = probe.Check(impatient) })
		synctest.Wait()
		for range 100 {
			probes.Go(func() { assert.ErrorIs(t, probe.Check(t.Context()), down) })
		}
		assert.ErrorIs(t, probe.Check(impatient), context.DeadlineExceeded)
		probes.Wait()
		assert.ErrorIs(t, probe.Check(t.Context()), down)
		assert.Equal(t, 1, checks)

		time.Sleep(time.Second)
		assert.ErrorIs(t, probe.Check(t.Context()), down)
		assert.Equal(t, 2, checks)
	})
}
