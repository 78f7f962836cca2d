package limit

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// surveyInterval is the least time between two surveys, and so about how soon a change of permissions is noticed.
const surveyInterval = 1500 * time.Millisecond

// LackError is an ErrUnavailable that lasts until an operator acts: Redis is too
// old, or its user lacks a permission. Its text is fit for the caller to read.
type LackError string

func (e LackError) Error() string { return "Redis lacks or refuses " + string(e) }

func (LackError) Unwrap() error { return model.ErrUnavailable }

// survey knows which features Redis cannot serve, and logs each change of that.
// Any goroutine may call lack, and one at a time may call update.
type survey struct {
	redis     *redisx.Client
	log       *slog.Logger
	buffering bool

	lacks  atomic.Pointer[map[redisx.Feature]string]
	at     time.Time
	policy string
}

// update asks Redis again if that is due, or after an outage. It fails only if
// Redis does not answer and there is no earlier answer that still holds.
func (s *survey) update(ctx context.Context, afterOutage bool) error {
	unknown := afterOutage || s.at.IsZero()
	if !unknown && time.Since(s.at) < surveyInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	lacks, err := s.redis.Lacks(ctx)
	if err != nil && unknown {
		return fmt.Errorf("cannot check the version and permissions of Redis at %s: %w", s.redis.Addr, err)
	} else if err != nil {
		return nil
	}
	if !s.buffering {
		delete(lacks, redisx.Buffer)
	}
	s.at = time.Now()
	var before map[redisx.Feature]string
	if old := s.lacks.Swap(&lacks); old != nil {
		before = *old
	}
	s.logChanges(before, lacks)
	if unknown {
		s.checkEviction(ctx)
	}
	return nil
}

func (s *survey) logChanges(before, after map[redisx.Feature]string) {
	for _, feature := range slices.Sorted(maps.Keys(after)) {
		if after[feature] != before[feature] {
			s.log.Warn("Redis lacks what a feature needs; see docs/redis.md", "feature", feature, "missing", after[feature])
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(before)) {
		if after[feature] == "" {
			s.log.Info("Redis has what a feature needs again", "feature", feature)
		}
	}
}

func (s *survey) checkEviction(ctx context.Context) {
	policy := s.redis.EvictionPolicy(ctx)
	if policy != s.policy && policy != "noeviction" && policy != "" {
		s.log.Warn("Redis may evict unflushed changes; set maxmemory-policy to noeviction", "maxmemory-policy", policy)
	}
	s.policy = policy
}

// lack is a LackError for the first of features that Redis cannot serve, or nil.
func (s *survey) lack(features ...redisx.Feature) error {
	if lacks := s.lacks.Load(); lacks != nil {
		for _, feature := range features {
			if missing := (*lacks)[feature]; missing != "" {
				return LackError(missing)
			}
		}
	}
	return nil
}
