package guard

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
	assert.Zero(t, limiter.Take(t.Context(), "loud"))
	assert.Positive(t, limiter.Take(t.Context(), "loud"))

	for i := range 2 * maxTallies {
		limiter.Take(t.Context(), strconv.Itoa(i))
	}
	assert.Len(t, limiter.tallies, maxTallies)
	assert.Positive(t, limiter.Take(t.Context(), "loud"))
}
