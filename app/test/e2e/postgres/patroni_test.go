//go:build patroni

package postgres

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

// A ttl of 20 s is the least that newer versions of Patroni accept.
const patroniConfig = `
scope: likelock
name: %[1]s
restapi: {listen: "%[2]s", connect_address: "%[2]s"}
etcd3: {host: "%[3]s"}
watchdog: {mode: "off"}
bootstrap:
  dcs: {ttl: 20, loop_wait: 2, retry_timeout: 8, synchronous_mode: true, postgresql: {use_pg_rewind: true}}
  initdb: [{encoding: UTF8}, {locale: C}, no-sync]
postgresql:
  listen: "%[4]s"
  connect_address: "%[4]s"
  data_dir: %[5]s/data
  pgpass: %[5]s/pgpass
  bin_dir: %[6]s
  authentication: {superuser: {username: likelock}, replication: {username: replicator, password: unused}}
  pg_hba: ["host all all 127.0.0.1/32 trust", "host replication all 127.0.0.1/32 trust"]
  basebackup: [no-sync, {checkpoint: fast}]
  parameters: {unix_socket_directories: "", dynamic_shared_memory_type: mmap}
`

// patroniMember is a Patroni and the PostgreSQL that it runs.
type patroniMember struct {
	// addr is that of PostgreSQL, and api that of Patroni.
	addr, api, dir string
	owner          *syscall.Credential
	db             *sqlx.DB
	patroni        *stack.Process
}

func databaseAt(hosts string) string {
	return "postgres://likelock@" + hosts + "/postgres?sslmode=disable"
}

func newPatroniMember(t *testing.T, name, etcd string) *patroniMember {
	// The folders of t.TempDir are closed to other users.
	dir, err := os.MkdirTemp("", "patroni-") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	m := &patroniMember{addr: stacktest.Port(t).Addr(), api: stacktest.Port(t).Addr(), dir: dir}
	m.db = sqlx.MustOpen("postgres", databaseAt(m.addr))
	m.db.SetMaxIdleConns(0)
	t.Cleanup(func() { _ = m.db.Close() })

	programs, err := stack.PostgresFolder()
	require.NoError(t, err)
	config := filepath.Join(dir, "patroni.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, patroniConfig, name, m.api, etcd, m.addr, dir, programs), 0o600))
	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		require.NoError(t, err, "PostgreSQL does not run as root")
		uid, _ := strconv.Atoi(account.Uid) // Both are numbers on Unix.
		gid, _ := strconv.Atoi(account.Gid)
		m.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		require.NoError(t, os.Chown(dir, uid, gid))
		require.NoError(t, os.Chown(config, uid, gid))
	}
	m.start(t)
	return m
}

func (m *patroniMember) start(t *testing.T) {
	cmd := stacktest.Command(t, "patroni", "patroni.yml")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = m.dir, append(cmd.Env, "HOME="+m.dir), &syscall.SysProcAttr{Credential: m.owner}
	patroni := stacktest.Background(t, cmd)
	m.patroni = patroni
	// PostgreSQL would outlive a Patroni that is killed.
	t.Cleanup(func() { _ = patroni.Stop(syscall.SIGTERM, apptest.Patience) })
}

// crash ends Patroni and all of PostgreSQL at once, as the loss of their machine would.
func (m *patroniMember) crash(t *testing.T) {
	pidFile, err := os.ReadFile(filepath.Join(m.dir, "data", "postmaster.pid"))
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(pidFile), "\n")
	postmaster, err := strconv.Atoi(first)
	require.NoError(t, err)
	m.patroni.Kill()
	require.NoError(t, syscall.Kill(postmaster, syscall.SIGSTOP))
	for _, pid := range append(stack.Children(postmaster), postmaster) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // This fails only if it has ended already.
	}
}

// awaitSynchronous waits until Patroni would fail over to standby, and gives the process of m that sends it the log.
func (m *patroniMember) awaitSynchronous(t *testing.T, standby *patroniMember) (sender int) {
	api := apptest.NewClient(t, "http://"+standby.api).Anonymous()
	require.Eventually(t, func() bool {
		return api.Get("/synchronous").Status == 200 && m.db.Get(&sender, `SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'`) == nil
	}, 3*apptest.Patience, 500*time.Millisecond, "waiting for a synchronous standby")
	return sender
}

func TestAFailoverOfPatroniUnderLoadLosesNoAcknowledgedLike(t *testing.T) {
	t.Parallel()
	etcd := stacktest.Etcd(t)
	first := newPatroniMember(t, "first", etcd)
	apptest.Until(t, "the first member", func() bool { return first.db.Ping() == nil })
	second := newPatroniMember(t, "second", etcd)
	sender := first.awaitSynchronous(t, second)

	stores := storesAt(t, databaseAt(first.addr+","+second.addr))
	servers := []replicaServer{serveWithReplica(t, stores, stores.DatabaseURL), serveWithReplica(t, stores, stores.DatabaseURL)}
	servers[0].Create(board)

	var (
		statuses     sync.Map // by member
		acknowledged atomic.Int64
		stopped      atomic.Bool
		load         sync.WaitGroup
	)
	for worker := range 16 {
		load.Go(func() {
			for n := 0; !stopped.Load(); n++ {
				member := fmt.Sprint(worker, "-", n)
				reply := like(servers[worker%2].Server, member)
				assert.Contains(t, []int{200, 503, 504}, reply.Status, reply)
				if statuses.Store(member, reply.Status); reply.Status == 200 {
					acknowledged.Add(1)
				} else {
					time.Sleep(200 * time.Millisecond)
				}
			}
		})
	}
	stop := func() { stopped.Store(true); load.Wait() }
	defer stop()
	awaitLikes := func() {
		goal := acknowledged.Load() + 500
		require.Eventually(t, func() bool { return acknowledged.Load() >= goal }, 3*apptest.Patience, 20*time.Millisecond, "waiting for likes")
	}
	awaitLikes()

	// On loopback even an asynchronous standby has nearly everything. For the last
	// second it gets nothing, so a like that did not wait for it would be lost.
	require.NoError(t, syscall.Kill(sender, syscall.SIGSTOP))
	time.Sleep(time.Second)
	first.crash(t)
	crashed := time.Now()
	awaitLikes()
	t.Logf("likes went on %s after the crash", time.Since(crashed).Round(time.Second))
	stop()

	var members []string
	require.NoError(t, second.db.Select(&members, `SELECT member_id FROM likelock.board_likes`))
	stored := map[any]bool{}
	for _, member := range members {
		stored[member] = true
	}
	replies := map[any]int{}
	for member, status := range statuses.Range {
		if replies[status]++; status != 504 {
			require.Equal(t, status == 200, stored[member], "is the like of %s stored, which got %d?", member, status)
		}
	}
	t.Logf("replies by status: %v", replies)
	assert.Positive(t, replies[504], "no commit was under way at the crash")
	for _, server := range servers {
		assert.Equal(t, len(members), server.Read(board).LikeCount)
	}

	// The old primary comes back as the standby, and takes writes no more.
	first.start(t)
	for i, server := range servers {
		require.Eventually(t, func() bool { return server.metric("likelock_replica_up") == 1 },
			3*apptest.Patience, 500*time.Millisecond, "waiting for a standby for lists")
		assert.Equal(t, len(members)+i+1, server.Like(board, fmt.Sprint("last", i)).LikeCount)
	}
}
