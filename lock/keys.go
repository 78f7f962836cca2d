package lock

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
)

const (
	wakeChannelPrefix = "lock:wake:"
	tokenKey          = "lock:token"
	clusterSlots      = 16384
)

// newLockerID returns the name that a Locker has in Redis, and in its channel. The host and the
// process are there for whoever inspects a lock. The script needs a name without spaces.
func newLockerID() string {
	host, _ := os.Hostname() // The random part alone keeps Lockers apart.
	return fmt.Sprintf("%s/%d/%.16s", url.PathEscape(host), os.Getpid(), rand.Text())
}

// redisKey returns the Redis key of the lock that a caller names key.
func redisKey(prefix, key string) (string, error) {
	switch {
	case key == "":
		return "", errNoKey
	case prefix == "":
		return key, nil
	case strings.ContainsAny(prefix, "{}"):
		// The prefix would decide the Cluster slot, and part a token counter from its locks.
		return "", fmt.Errorf("lock: the prefix %q has a brace", prefix)
	case hasStrayBrace(key):
		// Its queue's key would be outside the prefix, and Lockers without one must find it.
		return "", fmt.Errorf(`lock: under a prefix, the first "{" of the key %q must start a hash tag`, key)
	}
	return prefix + key, nil
}

// hasStrayBrace reports whether key has a "{" but no hash tag.
func hasStrayBrace(key string) bool {
	return hashedPart(key) == key && strings.Contains(key, "{")
}

// queueKey names the key that holds a lock's waiters and readers. It is in the lock's Cluster
// slot. It begins with the lock's key, unless that has a "{" but no hash tag.
func queueKey(key string) string {
	tag := slotTag(key)
	if hasStrayBrace(key) {
		// Redis reads a hash tag from the first "{", so here the tag must come first.
		return tag + key + ":waiters"
	}
	return key + ":" + tag + ":queue"
}

// hashedPart returns the part of key that decides its slot: its hash tag, or else all of it.
func hashedPart(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// slotTag returns a hash tag, braces included, for the slot of key.
func slotTag(key string) string {
	return "{" + strconv.Itoa(int(slotNumbers()[slot(hashedPart(key))])) + "}"
}

// slotNumbers gives, for each slot, the lowest positive number whose digits hash to it.
var slotNumbers = sync.OnceValue(func() *[clusterSlots]int32 {
	var numbers [clusterSlots]int32
	for n, found := int32(1), 0; found < clusterSlots; n++ {
		if s := slot(strconv.Itoa(int(n))); numbers[s] == 0 {
			numbers[s] = n
			found++
		}
	}
	return &numbers
})

// slot is Redis Cluster's hash, CRC-16/XMODEM, which go-redis keeps internal.
func slot(s string) uint16 {
	var crc uint16
	for i := range len(s) {
		x := crc>>8 ^ uint16(s[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc % clusterSlots
}
