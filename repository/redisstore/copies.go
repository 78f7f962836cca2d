package redisstore

import (
	"errors"
	"iter"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

const (
	// MaxShardBacklog is the most unflushed bytes in one shard, at about 20
	// for a like plus its member's id. One target may have half of it.
	MaxShardBacklog = 32 << 20
	// earlyFlushBacklog is when a shard asks to be flushed before its time.
	earlyFlushBacklog = 4 << 20
)

// errBacklog is a script's refusal at MaxShardBacklog.
var errBacklog = errors.New("too many unflushed changes")

// Copies is the copies of targets that buffered mode has in Redis, as the servers of one epoch see them.
// Package service/buffer explains how they are loaded, flushed and edited.
//
// A copy is three keys: a set of the members who like the target, a hash of its
// state, and a log of its unflushed changes, one to a line:
//
//	+<microseconds> <member>   a like
//	*<microseconds> <member>   a like whose time the caller has named
//	-<member>                  an unlike
//	=<n>                       n views
//
// The hash has these fields:
//
//	likes, views           the target's present counts
//	parent, parent_kind    its parent's id and kind; the kind is board if that is missing
//	moderation             the target's state; it is open if this is missing
//	owner                  its owner, or empty; it is not known if this is missing
//	epoch                  the epoch of the mode in which the copy was loaded
//	version                the version of the row that the log applies to
//	next, sealed           while a flush is under way, the version that it gives
//	                       the row, and how many bytes of the log it is saving
//	stamp                  "<epoch>:<replication id>" as of the load, or "closed"
//	claim, until           who is editing the copy, and until when
//	open_at                the version that the row had when a claim found the copy open
//
// A copy is open, and takes writes, while its stamp is the present epoch and
// Redis's present replication id. Redis gets a new id when it restarts or fails
// over, which is when it may have gone back in time.
//
// Targets are hashed into shards. Each shard has a set of its "dirty" ids, which
// need a flush, and a sorted set of its loaded ones.
type Copies struct {
	redis   *redisx.Client
	epoch   int64
	shards  map[model.Kind][]redisx.ShardKeys
	backlog chan struct{}
}

// NewCopies returns the copies for a process that works in epoch.
func NewCopies(redis *redisx.Client, epoch int64) *Copies {
	c := &Copies{redis: redis, epoch: epoch, shards: map[model.Kind][]redisx.ShardKeys{}, backlog: make(chan struct{}, 1)}
	for kind, shard := range Shards() {
		c.shards[kind] = append(c.shards[kind], redis.Keys.Shard(kind, shard))
	}
	return c
}

// Backlog receives when a shard has grown enough to be flushed early.
func (c *Copies) Backlog() <-chan struct{} { return c.backlog }

// Shards yields every shard of every kind that can be buffered.
func Shards() iter.Seq2[model.Kind, int] {
	return func(yield func(model.Kind, int) bool) {
		for _, kind := range model.BuiltInKinds() {
			for shard := range redisx.Shards {
				if !yield(kind, shard) {
					return
				}
			}
		}
	}
}
