package limit

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACrowdOfCallersNeitherGrowsTheLimiterNorFreesAnother(t *testing.T) {
	t.Parallel()
	breaker := new(Breaker)
	breaker.fault.Store(new(errors.New("down")))
	limiter := NewLimiter(Rate{Requests: 1, Window: time.Hour}, nil, breaker)
	wait := func(caller string) time.Duration {
		_, wait := limiter.Take(t.Context(), caller, 1)
		return wait
	}
	assert.Zero(t, wait("loud"))
	assert.Positive(t, wait("loud"))

	for i := range 2 * maxTallies {
		wait(strconv.Itoa(i))
	}
	assert.Len(t, limiter.tallies, maxTallies)
	assert.Positive(t, wait("loud"))
}
