package background

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProbesShareACheckThatOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks, down := 0, errors.New("down")
		probe := NewProbe(func(ctx context.Context) error {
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

func TestARefreshIsNotServedByAReadThatBeganBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		refresher := NewRefresher(func(context.Context) error {
			reads++
			time.Sleep(time.Second)
			return nil
		})
		var callers sync.WaitGroup
		callers.Go(func() { assert.NoError(t, refresher.Refresh(t.Context())) })
		synctest.Wait()
		began := time.Now()
		callers.Go(func() { assert.NoError(t, refresher.Refresh(t.Context())) })
		assert.NoError(t, refresher.Refresh(t.Context()))
		assert.Equal(t, 2*time.Second, time.Since(began))
		callers.Wait()
		assert.Equal(t, 2, reads)
	})
}
