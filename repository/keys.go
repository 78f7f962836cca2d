package repository

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"strconv"
)

// Keys names everything that likelock keeps in Redis. A user's text always
// comes after the hash tag, so braces in it cannot choose the Cluster slot of
// anything but its own lock or windows.
type Keys struct {
	Prefix string
}

// Shards is how many groups the cached targets are hashed into. Each is one
// hash tag, so one script can change any of its targets and its indexes.
// Changing the number would strand what is pending in Redis.
const Shards = 16

func shardOf(id string) int { return int(crc32.ChecksumIEEE([]byte(id)) % Shards) }

// Lock is the name of a target's mutex, which other programs may take too.
func (k Keys) Lock(target Target) string {
	return k.Prefix + ":lock:{" + target.Kind.String() + ":" + target.ID + "}"
}

// FlushLock is the mutex that keeps servers from flushing the same changes.
func (k Keys) FlushLock() string { return k.Prefix + ":lock:{flush}" }

// probe is written to find out whether Redis takes writes.
func (k Keys) probe() string { return k.Prefix + ":probe" }

// rate counts a caller's requests until its window ends. It holds a digest in place of the member or address.
func (k Keys) rate(caller string) string {
	digest := sha256.Sum256([]byte(caller))
	return k.Prefix + ":rate:" + hex.EncodeToString(digest[:16])
}

// RankingLock is the mutex that keeps servers from building the same ranking.
func (k Keys) RankingLock() string { return k.Prefix + ":lock:{rankings}" }

// searches are the keys of every searchScript, which share one hash tag: the
// log's state, the rankings' stamps, the open batch, the closed ones, the sum of
// both by keyword, the blocklist, and then each window's ranking.
func (k Keys) searches() []string {
	keys := []string{k.search("state"), k.search("built"), k.search("open"), k.search("queue"), k.search("unflushed"), k.blocked()}
	for _, window := range Windows() {
		keys = append(keys, k.ranking(window))
	}
	return keys
}

func (k Keys) search(name string) string { return k.Prefix + ":{searches}:" + name }

func (k Keys) blocked() string { return k.search("blocked") }

func (k Keys) ranking(window Window) string { return k.search("ranking:" + window.Name) }

// visits is the sorted set of a visitor's open windows. No script uses it beside another key.
func (k Keys) visits(visitor Visitor) string {
	if visitor.Member != "" {
		return k.Prefix + ":visits:member:" + visitor.Member
	}
	return k.Prefix + ":visits:address:" + visitor.Address
}

// shardKeys are the keys of one kind of target in one shard.
type shardKeys struct {
	// dirty is the set of ids that need a flush.
	dirty string
	// loaded is every cached id, scored by when it was last loaded or flushed.
	loaded string
	// pending is the bytes in all the shard's logs, of both kinds.
	pending string
	// With an id appended: the hash of a target's counts and version, the set
	// of members who like it, and the log of its unflushed changes.
	state, members, log string
}

func (k Keys) shard(kind Kind, shard int) shardKeys {
	tag := k.Prefix + ":{s" + strconv.Itoa(shard) + "}:"
	base := tag + kind.String()
	return shardKeys{
		dirty: base + ":dirty", loaded: base + ":loaded", pending: tag + "pending",
		state: base + ":state:", members: base + ":members:", log: base + ":log:",
	}
}
