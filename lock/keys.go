package lock

import (
	"strconv"
	"strings"
	"sync"
)

const (
	wakeChannelPrefix = "lock:wake:"
	tokenKey          = "lock:token"
	clusterSlots      = 16384
)

// queueKey names the key that holds a lock's waiters and readers. It is in the lock's
// Cluster slot, and where it can be, under the lock's prefix.
func queueKey(key string) string {
	tag := slotTag(key)
	if hashed(key) == key && strings.Contains(key, "{") {
		// A stray brace in key would spoil a tag that came after it.
		return tag + key + ":waiters"
	}
	return key + ":" + tag + ":queue"
}

// hashed returns the part of key that decides its slot: its hash tag, or else all of it.
func hashed(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// slotTag returns a hash tag, braces included, for the slot of key.
func slotTag(key string) string {
	return "{" + strconv.Itoa(int(slotNumbers()[slot(hashed(key))])) + "}"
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
