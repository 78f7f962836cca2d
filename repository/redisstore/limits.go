package redisstore

import (
	"github.com/likelock/likelock/repository/redisstore/redisx"
)

// Limits is what holds callers to their limits on all servers: a count of each one's requests,
// and the count-once windows in which a repeated view or search is not counted again.
type Limits struct {
	redis *redisx.Client
}

// NewLimits returns the store under redis's prefix.
func NewLimits(redis *redisx.Client) *Limits { return &Limits{redis: redis} }
