package service

import (
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACrowdOfCallersNeitherGrowsTheLimiterNorFreesAnother(t *testing.T) {
	t.Parallel()
	s := &Service{Breaker: Breaker{log: slog.New(slog.DiscardHandler)}}
	s.Breaker.Trip(errors.New("down"))
	limiter := s.NewLimiter(Rate{Requests: 1, Window: time.Hour})
	assert.Zero(t, limiter.Take(t.Context(), "loud"))
	assert.Positive(t, limiter.Take(t.Context(), "loud"))

	for i := range 2 * maxTallies {
		limiter.Take(t.Context(), strconv.Itoa(i))
	}
	assert.Len(t, limiter.tallies, maxTallies)
	assert.Positive(t, limiter.Take(t.Context(), "loud"))
}
