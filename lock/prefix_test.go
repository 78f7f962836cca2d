package lock_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

// addShopUser runs the ACL SETUSER line of the manual, with more rules after it.
func addShopUser(t *testing.T, admin redis.UniversalClient, more ...any) {
	t.Helper()
	manual, err := os.ReadFile("../docs/lock.md")
	require.NoError(t, err)
	var args []any
	for word := range strings.FieldsSeq(string(regexp.MustCompile(`(?m)^ACL SETUSER .*`).Find(manual))) {
		args = append(args, word)
	}
	require.NoError(t, admin.Do(t.Context(), append(args, more...)...).Err())
}

// shopLocker has the prefix "shop:" and the manual's user. Its wake errors go to the channel.
func (r *fixture) shopLocker(moreRules ...any) (*lock.Locker, chan error) {
	addShopUser(r.T, r.redis, moreRules...)
	client := redis.NewClient(&redis.Options{Addr: r.server.Addr(), Username: "shop", Password: "password"})
	r.Cleanup(func() { _ = client.Close() })
	errs := make(chan error, 100)
	return newLocker(r, client, lock.WithPrefix("shop:"), lock.WithWakeErrorHandler(func(err error) { errs <- err })), errs
}

// handOver passes a lock under "shop:" from one Locker to another, each of which has its own
// name for it. A waiter without polling gets the lock only if the message reaches it.
func (r *fixture) handOver(from *lock.Locker, fromKey string, to *lock.Locker, toKey string) {
	r.Helper()
	held := take(r, from, fromKey)
	waiting := make(pending, 1)
	go func() {
		next, err := to.Acquire(r.Context(), toKey)
		waiting <- outcome{next, err}
	}()
	r.awaitQueueLength("shop:"+strings.TrimPrefix(toKey, "shop:"), 1)
	time.Sleep(100 * time.Millisecond) // or the try that follows a new subscription might find the grant
	require.NoError(r, held.Release())
	require.NoError(r, waiting.granted(r).Release())
}

func TestPrefixKeepsARestrictedUserWorkingWithoutPolling(t *testing.T) {
	r := newFixture(t)
	holder, holderErrs := r.shopLocker()
	waiter, waiterErrs := r.shopLocker()
	r.handOver(holder, "k", waiter.WithoutPolling(), "k")
	drawToken(t, holder, "k")

	var hooked string
	take(t, holder, "{board:15}", lock.WithRead(), lock.WithHooks(lock.Hooks{
		Waited: func(key string, _ time.Duration, _ error) { hooked = key },
	}))
	require.Equal(t, "{board:15}", hooked)
	require.ElementsMatch(t, []string{"shop:{board:15}", lock.QueueKey("shop:{board:15}"), "shop:lock:token"},
		r.redis.Keys(t.Context(), "*").Val())
	require.Empty(t, holderErrs)
	require.Empty(t, waiterErrs)
	for _, refusal := range r.redis.ACLLog(t.Context(), 100).Val() {
		require.Regexp(t, `^client\|`, refusal.Object, "only go-redis, which introduces itself, is refused")
	}
}

func TestLockersWithAndWithoutAPrefixWakeEachOther(t *testing.T) {
	r := newFixture(t)
	prefixed, errs := r.shopLocker("&lock:wake:*")
	prefixed.WithoutPolling()
	plain := r.locker().WithoutPolling()
	r.handOver(plain, "shop:k", prefixed, "k")
	r.handOver(prefixed, "k", plain, "shop:k")
	require.Empty(t, errs)
}

func TestRestrictedUserTakesTurnsWithAnUnprefixedLockerAndReportsTheRefusedMessage(t *testing.T) {
	r := newFixture(t)
	restricted, errs := r.shopLocker()
	plain := r.locker()
	for range 2 {
		r.handOver(plain, "shop:k", restricted, "k")
		r.handOver(restricted, "k", plain, "shop:k")
	}
	require.ErrorContains(t, receive(t, errs), `refused PUBLISH to a waiter for "shop:k"`)
	require.Empty(t, errs, "one report a minute")
}

func TestRefusedSubscriptionIsReportedAndRepeated(t *testing.T) {
	r := newFixture(t)
	waiter, errs := r.shopLocker()
	r.handOver(r.locker(), "shop:k", waiter, "k")
	r.awaitSubscribers(1)

	addShopUser(t, r.redis, "resetchannels") // Redis closes the subscription's connection.
	err := receive(t, errs)
	require.ErrorContains(t, err, "refused SUBSCRIBE shop:lock:wake:")
	require.ErrorContains(t, err, "NOPERM")
	addShopUser(t, r.redis)
	r.awaitSubscribers(1)
}

func TestTokensGrowAcrossLockersWithAndWithoutAPrefix(t *testing.T) {
	r := newFixture(t)
	plain := r.locker()
	prefixed, _ := r.shopLocker()
	first := drawToken(t, plain, "shop:k")
	second := drawToken(t, prefixed, "k")
	require.Greater(t, second, first, "by the clock")
	require.Greater(t, drawToken(t, plain, "shop:k"), second, "by the clock")
}

func TestPrefixOnACluster(t *testing.T) {
	t.Parallel()
	set := stacktest.Cluster(t)
	for _, node := range set.Nodes {
		addShopUser(t, stacktest.RedisClient(t, node), "+cluster|slots", "+command")
	}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: set.Addrs(), Username: "shop", Password: "password"})
	t.Cleanup(func() { _ = client.Close() })
	r, prefix := &fixture{T: t, redis: set.Client(t)}, lock.WithPrefix("shop:")
	holder, waiter := newLocker(t, client, prefix), newLocker(t, client, prefix).WithoutPolling()

	ahead := time.Now().Add(time.Hour).UnixMicro()
	for _, key := range []string{"plain", "lock:{board:15}", "{a}", "{b}", "{c}", "}close"} {
		r.handOver(holder, key, waiter, key)
		require.NoError(t, r.redis.Set(t.Context(), "shop:lock:token:"+lock.SlotTag("shop:"+key), ahead, 0).Err())
		require.Equal(t, ahead+1, drawToken(t, holder, key))
	}
}

func TestWhatWouldEscapeThePrefixIsRefused(t *testing.T) {
	r := newFixture(t)
	_, err := r.locker(lock.WithPrefix("{shop}:")).Acquire(t.Context(), "k")
	require.ErrorContains(t, err, "has a brace")
	_, err = r.locker(lock.WithPrefix("shop:")).Acquire(t.Context(), "open{")
	require.ErrorContains(t, err, "must start a hash tag")
	_, err = r.locker().Acquire(t.Context(), "k", lock.WithPrefix("shop:"))
	require.ErrorContains(t, err, "options of New")
}
