package buffer

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

const (
	// releasePause is the pause between two tries to end the claims that Redis could not be told of.
	releasePause = 50 * time.Millisecond
	// maxLateReleases is how many releases may wait for Redis.
	maxLateReleases = 1024
)

// release is the end of a claim on some copies. It is safe at any later time, since it
// leaves alone a copy that someone else has claimed meanwhile.
type release struct {
	targets   []model.Target
	claim     redisstore.Claim
	committed bool
	// expires is when the claim has run out by itself.
	expires time.Time
}

// releaseLater has a failed release tried again. Writes to its targets would otherwise
// wait for the rest of the lease, although Redis is back.
func (b *Buffer) releaseLater(r release) {
	select {
	case b.lateReleases <- r:
	default: // The claim runs out by itself.
	}
}

func (b *Buffer) retryReleases(ctx context.Context) {
	for range len(b.lateReleases) {
		r := <-b.lateReleases
		if time.Now().After(r.expires) {
			continue
		}
		if b.redis.Release(ctx, r.targets, r.claim, r.committed) != nil {
			b.releaseLater(r)
			return
		}
	}
}
