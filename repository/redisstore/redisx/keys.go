package redisx

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"strconv"

	"github.com/likelock/likelock/service/model"
)

// Keys names everything that likelock keeps in Redis. A user's text always
// comes after the hash tag, so braces in it cannot choose the Cluster slot of
// anything but its own lock, windows or quota.
type Keys struct {
	Prefix string
}

// Shards is how many groups the buffered targets are hashed into. Each is one
// hash tag, so one script can change any of its targets and its indexes.
// Changing the number would strand what is pending in Redis.
const Shards = 16

// ShardOf is the shard of the target with this id.
func ShardOf(id string) int { return int(crc32.ChecksumIEEE([]byte(id)) % Shards) }

// LockPrefix is for lock.WithPrefix, which puts it before the names of the
// mutexes below, and before the lock's own keys and channels.
func (k Keys) LockPrefix() string { return k.Prefix + ":" }

// wakeChannels is the pattern of the channels on which the lock wakes its waiters.
func (k Keys) wakeChannels() string { return k.LockPrefix() + "lock:wake:*" }

// Lock is the name of a target's mutex. Other programs may take it too, under LockPrefix.
func (Keys) Lock(target model.Target) string {
	return "lock:{" + target.String() + "}"
}

// Written is the channel on which servers name the targets that they have written to.
func (k Keys) Written() string { return k.Prefix + ":written" }

// Relay is the channel on which the server of this name hears from the others, or with the name
// "all" the one on which they all listen. The number is the version of the messages. The hash
// tag keeps publishers and subscribers on one node of a Cluster.
func (k Keys) Relay(server string) string { return k.Prefix + ":{relay}:2:" + server }

// FlushLock is the mutex that keeps servers from flushing the same changes.
func (Keys) FlushLock() string { return "lock:{flush}" }

// probe is written to find out whether Redis takes writes.
func (k Keys) probe() string { return k.Prefix + ":probe" }

// clusterProbes has a probe key in the slot of each shard, and in that of the searches.
func (k Keys) clusterProbes() []string {
	keys := []string{k.Search("probe")}
	for shard := range Shards {
		keys = append(keys, k.shardTag(shard)+"probe")
	}
	return keys
}

func (k Keys) shardTag(shard int) string { return k.Prefix + ":{s" + strconv.Itoa(shard) + "}:" }

// Rate counts a caller's requests until its window ends. It holds a digest in place of the member or address.
func (k Keys) Rate(caller string) string {
	digest := sha256.Sum256([]byte(caller))
	return k.Prefix + ":rate:" + hex.EncodeToString(digest[:16])
}

// RankingLock is the mutex that keeps servers from building the same ranking.
func (Keys) RankingLock() string { return "lock:{rankings}" }

// Search is the search feature's key of this name. They all share one hash tag,
// so that one script can use them together.
func (k Keys) Search(name string) string { return k.Prefix + ":{searches}:" + name }

// Site is a key that ties the prefix to one database. They all share one hash tag.
func (k Keys) Site(name string) string { return k.Prefix + ":{site}:" + name }

// Windows is the sorted set of a caller's open count-once windows. No script uses it beside another key.
func (k Keys) Windows(caller model.Caller) string {
	if caller.Identity().Member != "" {
		return k.Prefix + ":visits:member:" + caller.Member
	}
	return k.Prefix + ":visits:address:" + caller.Address
}

// Keywords is the sorted set of the keywords that fill a caller's quota. No script uses it beside another key.
func (k Keys) Keywords(caller model.Caller) string {
	if caller.Identity().Member != "" {
		return k.Prefix + ":keywords:member:" + caller.Member
	}
	return k.Prefix + ":keywords:address:" + caller.Address
}

// ShardKeys are the keys of one kind of target in one shard.
type ShardKeys struct {
	// Dirty is the set of ids that need a flush.
	Dirty string
	// Loaded is every id that has a copy, scored by when it was last loaded or flushed.
	Loaded string
	// Pending is the bytes in all the shard's logs, of both kinds.
	Pending string
	// With an id appended, State is the hash of a target's counts and version,
	// Members the set of those who like it, and Log its unflushed changes.
	State, Members, Log string
}

// Shard gives the keys of buffered mode for one kind in one shard.
func (k Keys) Shard(kind model.Kind, shard int) ShardKeys {
	tag := k.shardTag(shard)
	base := tag + string(kind)
	return ShardKeys{
		Dirty: base + ":dirty", Loaded: base + ":loaded", Pending: tag + "pending",
		State: base + ":state:", Members: base + ":members:", Log: base + ":log:",
	}
}
