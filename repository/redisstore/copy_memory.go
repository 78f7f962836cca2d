package redisstore

import (
	"context"
	"errors"
	"strconv"

	"github.com/likelock/likelock/service/model"
)

const (
	// loadPercent is how much of Redis's maxmemory loads may fill. The rest is for writes to what is loaded.
	loadPercent = 90
	// memberOverhead is about how many bytes Redis spends on a member of a large set, besides its id.
	memberOverhead = 64
)

// arg  the bytes that a load still needs
var roomScript = newTargetScript("flags=no-writes", `
	local memory = redis.call('INFO', 'memory')
	local function field(name) return tonumber(string.match(memory, '\n' .. name .. ':(%d+)')) or 0 end
	local used, limit = field('used_memory') - field('mem_not_counted_for_evict'), field('maxmemory')
	return limit > 0 and used + arg > limit * common / 100 and 'full' or 'ok'`)

// CheckRoom fails with an OverloadedError unless Redis has room for count more
// members of target, with ids about as long as those in sample.
func (c *Copies) CheckRoom(ctx context.Context, target model.Target, count int64, sample []model.Given) error {
	var idBytes int64
	for _, like := range sample {
		idBytes += int64(len(like.Member))
	}
	needed := count * (memberOverhead + idBytes/max(int64(len(sample)), 1))
	items := []item{{target: target, arg: strconv.FormatInt(needed, 10)}}
	c.each(ctx, roomScript, strconv.Itoa(loadPercent), items)
	if errors.Is(items[0].err, errBacklog) {
		return model.Overloadedf("this %s's likes need about %d KiB more in Redis, which would fill over %d%% of its maxmemory",
			target.Kind, needed>>10, loadPercent)
	}
	return firstError(items)
}
