package redisstore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// Prefix records whose the Redis prefix is. The lease names the database whose servers are running on it.
// The owner is the site that held the lease last, and stays when its servers have gone.
type Prefix struct {
	redis *redisx.Client
}

// NewPrefix returns the records of redis's prefix.
func NewPrefix(redis *redisx.Client) *Prefix { return &Prefix{redis: redis} }

// It uses neither INFO nor TIME, which a site with durable likes alone may lack.
//
//	KEYS    the lease, the site's latest buffered epoch, and the owner
//	ARGV    site, incarnation, the lease's milliseconds, an epoch to record
//	result  that latest epoch and the owner, or nothing if another database has the lease
var renewScript = redisx.NewScript(`
local epoch = tonumber(redis.call('GET', KEYS[2])) or 0
if tonumber(ARGV[4]) > epoch then redis.call('SET', KEYS[2], ARGV[4]) end
local holder, mine = redis.call('GET', KEYS[1]), ARGV[1] .. ' ' .. ARGV[2]
if holder and holder ~= mine and holder ~= ARGV[1] .. ' ' then return {} end
redis.call('SET', KEYS[1], mine, 'PX', ARGV[3])
local owner = redis.call('GET', KEYS[3])
if not owner then redis.call('SET', KEYS[3], ARGV[1]) end
return {epoch, owner or ARGV[1]}`)

// Renewal is what a holder of the lease finds.
type Renewal struct {
	Owner string
	// LastBuffered is the latest epoch in which the site was buffered, before this renewal.
	LastBuffered int64
}

// Renew takes or extends the lease, or gives nil if another database holds it. A lease that was taken with no
// incarnation gives way to any of the same site. It also raises the site's latest buffered epoch to bufferedEpoch.
func (p *Prefix) Renew(ctx context.Context, site, incarnation string, ttl time.Duration, bufferedEpoch int64) (*Renewal, error) {
	call := redisx.Call{
		Keys: []string{p.redis.Keys.Site("lease"), p.redis.Keys.Site("epoch:" + site), p.OwnerKey()},
		Args: []any{site, incarnation, ttl.Milliseconds(), strconv.FormatInt(bufferedEpoch, 10)},
	}
	if p.redis.Run(ctx, renewScript, &call); call.Err != nil {
		return nil, redisx.Unavailable(call.Err)
	}
	reply, _ := call.Reply.([]any)
	if len(reply) == 0 {
		return nil, nil
	}
	var renewal Renewal
	renewal.LastBuffered, _ = reply[0].(int64)
	renewal.Owner, _ = reply[1].(string)
	return &renewal, nil
}

// Name is the prefix itself.
func (p *Prefix) Name() string { return p.redis.Keys.Prefix }

// OwnerKey is the key that names the owner.
func (p *Prefix) OwnerKey() string { return p.redis.Keys.Site("owner") }

// Owner is empty if no server has held the lease.
func (p *Prefix) Owner(ctx context.Context) (string, error) {
	owner, err := p.redis.Get(ctx, p.OwnerKey()).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return "", redisx.Unavailable(err)
	}
	return owner, nil
}

// SetOwner gives the prefix to site.
func (p *Prefix) SetOwner(ctx context.Context, site string) error {
	if err := p.redis.Set(ctx, p.OwnerKey(), site, 0).Err(); err != nil {
		return redisx.Unavailable(err)
	}
	return nil
}

// HasUnflushed says whether any search, like or view waits for a flush.
func (p *Prefix) HasUnflushed(ctx context.Context) (bool, error) {
	keys := p.redis.Keys
	pipe := p.redis.Pipeline()
	found := []*redis.IntCmd{pipe.Exists(ctx, keys.Search("open"), keys.Search("queue"))}
	for shard := range redisx.Shards {
		found = append(found, pipe.Exists(ctx, keys.Shard(model.Board, shard).Dirty, keys.Shard(model.Comment, shard).Dirty))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return false, redisx.Unavailable(err)
	}
	return slices.ContainsFunc(found, func(count *redis.IntCmd) bool { return count.Val() > 0 }), nil
}
