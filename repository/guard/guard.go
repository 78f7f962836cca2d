// Package guard keeps in Redis what holds callers to their limits on all
// servers: a count of each one's requests, and the count-once windows in which
// a repeated view or search is not counted again.
//
// It is not for other programs to import.
package guard

import (
	"github.com/likelock/likelock/repository/redisx"
)

// Store is the request counts and windows in Redis.
type Store struct {
	redis *redisx.Client
}

// New returns the store under redis's prefix.
func New(redis *redisx.Client) *Store { return &Store{redis: redis} }
