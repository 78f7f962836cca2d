package redisx

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/service/model"
)

// Feature is a part of likelock that has its own needs of Redis. Its value names it in the log.
type Feature string

// These are all the features.
const (
	Locks     Feature = "locks"
	WakeUps   Feature = "quick hand-over of locks"
	RateLimit Feature = "one rate limit for all servers"
	Windows   Feature = "count-once windows"
	Searches  Feature = "searches"
	Buffer    Feature = "buffered mode"
)

// needs lists the commands that each feature sends or calls in a script. docs/redis.md allows exactly these, and PING.
var needs = map[Feature]string{
	Locks:     "EVAL EVALSHA TIME GET MGET SET DEL",
	WakeUps:   "PUBLISH SUBSCRIBE",
	RateLimit: "EVAL EVALSHA INCR PEXPIRE PTTL",
	Windows:   "EVAL EVALSHA TIME UNLINK PEXPIRE PTTL ZADD ZREM ZSCORE ZREMRANGEBYRANK ZREMRANGEBYSCORE",
	Searches: "EVAL EVALSHA INFO TIME DEL UNLINK EXISTS HGET HMGET HGETALL HEXISTS HLEN HSET HINCRBY HDEL " +
		"RPUSH LPOP LINDEX LLEN SADD SREM SISMEMBER SSCAN ZADD ZREM ZSCORE ZRANGE ZREMRANGEBYRANK ZREMRANGEBYSCORE PEXPIRE",
	Buffer: "EVAL EVALSHA INFO TIME GET SET DEL UNLINK APPEND GETRANGE STRLEN HGET HMGET HSET HINCRBY HDEL " +
		"SADD SREM SCARD SISMEMBER SSCAN ZADD ZREM ZSCORE ZRANGE ZSCAN",
}

// example is a well-formed use of command on key. Redis looks for keys by position, so the number of arguments matters.
func (k Keys) example(command, key string) []any {
	switch command {
	case "TIME":
		return []any{command}
	case "INFO":
		return []any{command, "replication"}
	case "EVAL", "EVALSHA":
		return []any{command, "script", 0}
	case "SUBSCRIBE":
		return []any{command, k.wakeChannels()}
	case "PUBLISH":
		return []any{command, k.wakeChannels(), 0}
	case "GET", "MGET", "DEL", "UNLINK", "EXISTS", "INCR", "PTTL", "STRLEN", "HGETALL", "HLEN", "LPOP", "LLEN", "SCARD":
		return []any{command, key}
	case "GETRANGE", "HSET", "HINCRBY", "ZADD", "ZRANGE", "ZREMRANGEBYRANK", "ZREMRANGEBYSCORE":
		return []any{command, key, 0, 0}
	default:
		return []any{command, key, 0}
	}
}

// checkScript asks Redis what it would allow, and writes nothing. It has no
// shebang, so that Redis 6 runs it. INFO and TIME are also called, because a
// managed Redis may keep them from scripts by other means than an ACL.
//
//	KEYS    a key that chooses the node
//	ARGV    for each command, the number of its words, and those words
//	result  for each command, 1 if it is allowed, and otherwise 0
const checkScript = `
local function allowed(command, ...)
	if redis.acl_check_cmd then
		local ok, reply = pcall(redis.acl_check_cmd, command, ...)
		if ok and not reply then return false end
		if not ok and string.find(type(reply) == 'table' and reply.err or reply, 'Invalid command') then return false end
	end
	if command == 'TIME' then return redis.pcall(command).err == nil end
	if command == 'INFO' then return string.find(tostring(redis.pcall(command, ...)), 'master_replid:') end
	return true
end
local result, at = {}, 1
while at <= #ARGV do
	result[#result + 1] = allowed(unpack(ARGV, at + 1, at + ARGV[at])) and 1 or 0
	at = at + ARGV[at] + 1
end
return result`

// versionScript compiles only where scripts may have flags, which came with Redis 7.0.
const versionScript = "#!lua flags=no-writes\nreturn 1"

// version names the requirement that versionScript tests.
const version = "version 7.0 or later"

// Lacks says, for each feature that cannot work, what Redis lacks for it. That
// is a list such as "the command INFO, the command TIME". On a Cluster it asks
// each master, and fails only if none answers.
func (r *Client) Lacks(ctx context.Context) (map[Feature]string, error) {
	examples, wanted := r.Keys.requirements()
	names := slices.Sorted(maps.Keys(examples))
	var args []any
	for _, name := range names {
		args = append(append(args, len(examples[name])), examples[name]...)
	}

	var refused sync.Map
	some, err := r.onEachMaster(ctx, func(key string) error {
		allowed, err := r.Eval(ctx, checkScript, []string{key}, args...).Int64Slice()
		if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
			refused.Store("the command EVAL", true)
			return nil
		} else if err != nil {
			return err
		}
		for i, name := range names {
			if allowed[i] == 0 {
				refused.Store(name, true)
			}
		}
		if err = r.Eval(ctx, versionScript, []string{key}).Err(); redis.HasErrorPrefix(err, "Error compiling script") {
			refused.Store(version, true)
			return nil
		}
		return err
	})
	if !some {
		return nil, err
	}

	lacks := map[Feature]string{}
	for feature, names := range wanted {
		names = slices.DeleteFunc(names, func(name string) bool { _, is := refused.Load(name); return !is })
		if len(names) > 0 {
			lacks[feature] = strings.Join(names, ", ")
		}
	}
	return lacks, nil
}

// requirements gives a command that tests each requirement, by name, and the names of each feature's requirements.
func (k Keys) requirements() (examples map[string][]any, wanted map[Feature][]string) {
	examples, wanted = map[string][]any{}, map[Feature][]string{}
	for feature, commands := range needs {
		for command := range strings.FieldsSeq(commands) {
			name := "the command " + command
			if feature == WakeUps {
				name += " on " + k.wakeChannels()
			}
			// Probe has shown that the user may write this key, so a refusal is about the command.
			examples[name], wanted[feature] = k.example(command, k.probe()), append(wanted[feature], name)
		}
		if feature != Locks && feature != WakeUps {
			wanted[feature] = append(wanted[feature], version)
		}
	}
	for feature, key := range map[Feature]string{
		Locks: k.LockPrefix() + k.FlushLock(), RateLimit: k.Rate(""), Windows: k.Windows(model.Caller{Member: "*"}),
		Searches: k.Search("*"), Buffer: k.Shard(model.Board, 0).State + "*",
	} {
		name := "access to keys such as " + key
		examples[name], wanted[feature] = k.example("SET", key), append(wanted[feature], name)
	}
	return examples, wanted
}
