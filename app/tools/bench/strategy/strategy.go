// Package strategy holds the ways of counting a like that the benchmark races,
// and the server process that runs one. Some lose likes by design: only the
// benchmark may use them. It is not for other programs to import.
package strategy

import (
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
)

// Names of the strategies that the benchmark singles out.
const (
	Mutex    = "mutex"
	RowLock  = "rowlock"
	Redsync  = "redsync"
	Bare     = "bare"
	Group    = "group"
	Likelock = "likelock"
	Buffered = "buffered"
	Nothing  = "nothing"
	// Filled is likelock on a database that already has many reactions.
	Filled = "filled"
	// These two are likelock executables: the last release, and one that the user supplies.
	Release   = "release"
	Candidate = "candidate"
)

// Strategy is one way to serve the like route.
type Strategy struct {
	Name, Label string
	// route builds a rival's like route. It is nil where likelock serves the likes.
	route func(parts) []gin.HandlerFunc
}

// parts is what a rival's route is built from.
type parts struct {
	db     *database
	redis  *redis.Client
	locker *lock.Locker
}

// All lists the strategies in the order of the report.
func All() []Strategy {
	return []Strategy{
		{"none", "no lock", func(p parts) []gin.HandlerFunc { return p.db.transaction(readCount).route() }},
		{Mutex, "in-process mutex", func(p parts) []gin.HandlerFunc { return p.under(mutexes()) }},
		{"optimistic", "optimistic, with retries", func(p parts) []gin.HandlerFunc { return likeFunc(p.db.optimistic).route() }},
		{"pessimistic", "SELECT … FOR UPDATE", func(p parts) []gin.HandlerFunc { return p.db.transaction(lockCount).route() }},
		{"setnx", "SETNX that gives up", func(p parts) []gin.HandlerFunc { return p.under(setNX(p.redis, 0)) }},
		{"spin", "SETNX spin lock", func(p parts) []gin.HandlerFunc { return p.under(setNX(p.redis, wait)) }},
		{"pubsub", "pub/sub lock per request", parts.underPubSub},
		{Redsync, "stock redsync per request", func(p parts) []gin.HandlerFunc { return p.under(stockRedsync(p.redis)) }},
		{RowLock, "one SQL statement", func(p parts) []gin.HandlerFunc { return likeFunc(p.db.rowLock).route() }},
		{Bare, "bare group commit", func(p parts) []gin.HandlerFunc { return p.db.groupCommit().route() }},
		{Group, "group commit, no Redis lock", nil},
		{Likelock, "likelock", nil},
		{Buffered, "likelock, buffered", nil},
		{Filled, "likelock, on a full table", nil},
		{Release, "the last release", nil},
		{Candidate, "candidate binary", nil},
		{Nothing, "a handler that does nothing", func(parts) []gin.HandlerFunc { return doNothing() }},
	}
}

// Named returns one of [All].
func Named(name string) Strategy {
	all := All()
	return all[slices.IndexFunc(all, func(s Strategy) bool { return s.Name == name })]
}

// Ours reports whether it runs likelock's own like route, and so promises exact counts.
func (s Strategy) Ours() bool { return s.route == nil }

// IsBinary reports whether it is started with [StartBinary].
func (s Strategy) IsBinary() bool { return s.Name == Release || s.Name == Candidate }

// Stores reports whether it records likes at all.
func (s Strategy) Stores() bool { return s.Name != Nothing }

// under guards the plain transaction with a lock outside PostgreSQL.
func (p parts) under(lock locker) []gin.HandlerFunc {
	return lock.around(p.db.transaction(readCount)).route()
}

// underPubSub guards it with the middleware as it comes: one request for each hold.
func (p parts) underPubSub() []gin.HandlerFunc {
	middleware := ginlock.New(p.locker, ginlock.Config{
		Key:     func(c *gin.Context) (string, error) { return lockName(c.Param("id")), nil },
		Options: []lock.Option{lock.WithWait(wait), lock.WithLease(lease)},
	})
	return append([]gin.HandlerFunc{middleware}, p.db.transaction(readCount).route()...)
}
