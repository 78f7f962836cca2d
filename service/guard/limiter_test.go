package guard

import (
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/service/background"
)

func TestACrowdOfCallersNeitherGrowsTheLimiterNorFreesAnother(t *testing.T) {
	t.Parallel()
	breaker := &Breaker{failures: background.FailureLog{Log: slog.New(slog.DiscardHandler)}}
	breaker.Trip(errors.New("down"))
	limiter := NewLimiter(Rate{Requests: 1, Window: time.Hour}, nil, breaker)
	assert.Zero(t, limiter.Take(t.Context(), "loud"))
	assert.Positive(t, limiter.Take(t.Context(), "loud"))

	for i := range 2 * maxTallies {
		limiter.Take(t.Context(), strconv.Itoa(i))
	}
	assert.Len(t, limiter.tallies, maxTallies)
	assert.Positive(t, limiter.Take(t.Context(), "loud"))
}
