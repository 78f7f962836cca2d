package chaos

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

// Shorter than the defaults, so that more faults fit in a run.
const (
	lease    = time.Second
	lockWait = 2 * time.Second
)

// votedKind has the reactions up and down, in one group. They are durable in both modes.
const votedKind = "answer"

// setting is what a run is made of.
type setting struct {
	seed               uint64
	buffered, sentinel bool
	// distant has eight servers in place of three, with the stores 5 ms away. Each target's
	// holder then commits for the other servers nearly all of the time.
	distant bool
	// standby is "synchronous", "lagging", or empty for none.
	standby string
}

func (s setting) String() string {
	name := fmt.Sprintf("seed=%d,%s", s.seed, map[bool]string{false: "durable", true: "buffered"}[s.buffered])
	if s.sentinel {
		name += ",sentinel"
	}
	if s.distant {
		name += ",distant"
	}
	if s.standby != "" {
		name += "," + s.standby
	}
	return name
}

// world is some servers and their stores. Faults spare the first server, which
// the test itself uses, unless they restart them all.
type world struct {
	setting
	t      *testing.T
	random *rand.Rand

	// postgres is the first primary.
	postgres *stack.Postgres
	// follower is its standby, if the setting has one.
	follower *stack.Postgres
	// redis is the first master.
	redis                   *stack.Redis
	postgresLink, redisLink *link
	// ownLinks has each distant server's way to those links, which can stall for that server alone.
	ownLinks []*apptest.Link
	// direct, db and rdb go round the links.
	direct apptest.Stores
	db     *sqlx.DB
	rdb    *redis.Client

	servers []*apptest.Server
	// metrics has the URL of each server's.
	metrics  []string
	feed     *feedReader
	episodes int
}

func newWorld(t *testing.T, binary apptest.Binary, s setting) *world {
	w := &world{setting: s, t: t, random: rand.New(rand.NewPCG(s.seed, 0)), postgres: stacktest.Postgres(t, "max_connections=300")}
	w.direct.DatabaseURL = w.postgres.URL()
	if s.standby != "" {
		w.follower = stacktest.Standby(t, w.postgres, "max_connections=300")
		w.direct.DatabaseURL = stacktest.EitherURL(w.postgres, w.follower)
	}
	if s.standby == "synchronous" {
		stacktest.Synchronize(t, w.postgres)
	}
	if s.sentinel {
		set := stacktest.Sentinel(t)
		w.redis, w.rdb, w.direct.RedisURL = set.Master, set.Client(t), set.URL()
	} else {
		w.redis = stacktest.Redis(t, `save ""`)
		w.rdb, w.direct.RedisURL = stacktest.RedisClient(t, w.redis), w.redis.URL()
	}
	w.db = apptest.Stores{DatabaseURL: w.postgres.URL()}.DB(t)
	w.db.SetMaxIdleConns(0) // Faults would leave it dead ones.
	w.postgresLink, w.redisLink = newLink(t, w.postgres.Addr(), postgresHello), newLink(t, w.redis.Addr(), redisHello)

	w.servers = make([]*apptest.Server, 3)
	if s.distant {
		w.servers = make([]*apptest.Server, 8)
		w.postgresLink.lengthen(5 * time.Millisecond)
		w.redisLink.lengthen(5 * time.Millisecond)
	}
	for i := range w.servers {
		flags := []string{
			"--lock-lease=" + lease.String(), "--lock-wait=" + lockWait.String(), "--flush-interval=100ms",
			"--jwt-secret=" + apptest.JWTSecret, "--rate-limit=off",
		}
		if s.buffered {
			flags = append(flags, "--like-mode=buffered", "--view-mode=buffered")
		}
		addr := stacktest.Port(t).Addr()
		w.metrics, flags = append(w.metrics, "http://"+addr), append(flags, "--metrics-listen="+addr)
		stores := apptest.Stores{
			DatabaseURL: w.postgresLink.reroute(w.direct.DatabaseURL) + "&application_name=" + serverName(i),
			RedisURL:    w.redisLink.reroute(w.direct.RedisURL),
		}
		if s.distant {
			link := apptest.NewLink(t, stores)
			w.ownLinks, stores = append(w.ownLinks, link), link.Stores
		}
		w.servers[i] = binary.Serve(t, stores, flags...)
	}
	w.servers[0].Do("PUT", "/api/v1/kinds/"+votedKind, `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"}}}`).Expect(201)
	w.followFeed()
	return w
}

func serverName(i int) string { return fmt.Sprint("server-", i) }

// await polls until done, and fails the run if that takes too long.
func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(apptest.Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited %s in vain for %s", apptest.Patience, what)
		}
	}
}

// linger sleeps for a seeded time from least to most.
func (w *world) linger(least, most time.Duration) {
	time.Sleep(least + time.Duration(w.random.Int64N(int64(most-least))))
}
