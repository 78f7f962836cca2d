package dev_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/stack"
)

func TestMain(m *testing.M) { os.Exit(apptest.Run(m)) }

var sample = apptest.Board("1")

// running is a `likelock dev` that has printed its welcome.
type running struct {
	*apptest.Process
	servers []apptest.Client
}

func start(t *testing.T, binary apptest.Binary, flags ...string) running {
	t.Helper()
	dev := running{Process: binary.Start(t, append([]string{"dev", "--listen=127.0.0.1:0"}, flags...)...)}
	for url := range strings.FieldsSeq(dev.Await(`API +(http.*)\n(?s:.*)Ctrl-C`)[1]) {
		dev.servers = append(dev.servers, apptest.NewClient(t, url).Bearer("dev"))
	}
	return dev
}

func (r running) stores() apptest.Stores {
	urls := r.Await(`PostgreSQL +(\S+)\s+Redis +(\S+)`)
	return apptest.Stores{DatabaseURL: urls[1], RedisURL: urls[2]}
}

// inPrivateHome runs likelock in a folder that only its user may enter, like /root.
func inPrivateHome(t *testing.T, user *syscall.Credential) apptest.Binary {
	t.Helper()
	home, err := os.MkdirTemp("", "private home ")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	if user != nil {
		require.NoError(t, os.Chown(home, int(user.Uid), int(user.Gid)))
	}
	binary := apptest.Build(t)
	binary.Dir, binary.User = home, user
	return binary
}

func descendants(pid int) []int {
	var all []int
	for _, child := range stack.Children(pid) {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

func awaitGone(t *testing.T, pids []int) {
	t.Helper()
	require.Greater(t, len(pids), 4, "PostgreSQL, its children and Redis")
	for _, pid := range pids {
		require.Eventually(t, func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // some containers never reap a zombie
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		}, apptest.Patience, 20*time.Millisecond, "process %d was left behind", pid)
	}
}

func TestDevKeepsItsDataAndLeavesNoProcessHoweverItEnds(t *testing.T) {
	t.Parallel()
	users := map[string]*syscall.Credential{"ordinary user": nil}
	if os.Geteuid() == 0 {
		const nobody = 65534
		users = map[string]*syscall.Credential{"root": nil, "ordinary user": {Uid: nobody, Gid: nobody}}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := inPrivateHome(t, user)

			dev := start(t, binary)
			assert.Equal(t, 1, dev.servers[0].Like(sample, "ann").LikeCount)
			assert.DirExists(t, filepath.Join(binary.Dir, ".likelock"))
			left := descendants(dev.PID())
			dev.Signal(syscall.SIGINT)
			assert.Zero(t, dev.Wait().Status)
			awaitGone(t, left)

			dev = start(t, binary)
			assert.Equal(t, 2, dev.servers[0].Like(sample, "bob").LikeCount)
			left = descendants(dev.PID())
			dev.Signal(syscall.SIGKILL) // it alone, so its children must notice by themselves
			dev.Wait()

			dev = start(t, binary) // at once: the old stores may still be on their way out
			awaitGone(t, left)
			assert.Equal(t, 3, dev.servers[0].Like(sample, "cy").LikeCount)
			left = descendants(dev.PID())
			dev.Kill() // its stores too, as in a power cut
			awaitGone(t, left)

			dev = start(t, binary)
			assert.Equal(t, 3, dev.servers[0].Read(sample).LikeCount)
			assert.Zero(t, dev.Stop().Status)
		})
	}
}

func TestDevRunsSeveralServersWithServesFlagsAndKeepsItsFolderToItself(t *testing.T) {
	t.Parallel()
	binary := inPrivateHome(t, nil)
	dev := start(t, binary, "--servers=2", "--data-dir=elsewhere", "--auto-create", "--api-key=mine")
	require.Len(t, dev.servers, 2)
	curl := dev.Await(`curl -X (\S+) -H '(\S+): (.*?)' -H '(\S+): (.*?)' http://[^/]+(\S+)`)
	reply := dev.servers[0].Anonymous().With(curl[2], curl[3]).With(curl[4], curl[5]).Do(curl[1], curl[6], nil)
	assert.JSONEq(t, `{"liked":true,"changed":true,"like_count":1}`, string(reply.Body))

	second := binary.Start(t, "dev", "--listen=127.0.0.1:0", "--data-dir=elsewhere").Wait()
	assert.Equal(t, 1, second.Status)
	assert.Regexp(t, `another likelock dev is using .*elsewhere`, second.Stderr)

	assert.Equal(t, 2, dev.servers[1].Like(sample, "someone else").LikeCount)
	assert.Equal(t, 1, dev.servers[1].Bearer("mine").View(apptest.Board("new")).ViewCount)
	assert.Zero(t, dev.Stop().Status)
}

func TestDevPutsNoSamplesAmongTheUsersData(t *testing.T) {
	t.Parallel()
	binary := inPrivateHome(t, nil)
	dev := start(t, binary, "--empty")
	api := dev.servers[0]
	assert.Empty(t, apptest.ReadAll[apptest.Counts](api, "/api/v1/boards"))
	comment := api.CreateOn(api.Create(apptest.Board("real")), apptest.Comment("1"))
	kinds := string(api.Get("/api/v1/kinds").Body)
	assert.NotContains(t, kinds, "bookmark")
	assert.Zero(t, dev.Stop().Status)

	api = start(t, binary).servers[0]
	assert.Equal(t, "real", api.Read(comment).BoardID)
	assert.Len(t, apptest.ReadAll[apptest.Counts](api, "/api/v1/boards"), 1)
	assert.JSONEq(t, kinds, string(api.Get("/api/v1/kinds").Body))
}

func TestWhatTheUserMadeOfTheSamplesAndStoresOutlastsARestart(t *testing.T) {
	t.Parallel()
	binary := inPrivateHome(t, nil)
	dev := start(t, binary)
	api, stores := dev.servers[0], dev.stores()
	comment := apptest.Comment("1")
	api.Delete(sample)
	api.CreateOn(api.Create(apptest.Board("real")), comment)
	db := stores.DB(t)
	db.MustExec(`CREATE TABLE posts ()`)
	var schema string
	require.NoError(t, db.Get(&schema, `SELECT schemaname FROM pg_tables WHERE tablename = 'posts'`))
	assert.Equal(t, "public", schema)
	assert.Zero(t, dev.Stop().Status)

	dev = start(t, binary)
	assert.Equal(t, "real", dev.servers[0].Read(comment).BoardID)
	dev.servers[0].Get(sample.Path("")).Expect(http.StatusNotFound)
	require.Equal(t, stores, dev.stores())
	assert.Zero(t, dev.Stop().Status)

	squatter, err := net.Listen("tcp", strings.TrimPrefix(stores.RedisURL, "redis://"))
	require.NoError(t, err)
	defer squatter.Close()
	refused := binary.Start(t, "dev", "--listen=127.0.0.1:0").Wait()
	assert.Equal(t, 1, refused.Status)
	assert.Regexp(t, `another program listens on `+squatter.Addr().String()+`.*delete .*redis/port`, refused.Stderr)
}

func TestDevSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()

	binary := inPrivateHome(t, nil)
	for _, test := range []struct {
		flag, cause string
		status      int
	}{
		{"--listen=0.0.0.0:0", "loopback only", 2},
		{"--servers=0", "--servers", 2},
		{"--listen=" + busy.Addr().String(), "already in use", 1},
	} {
		result := binary.Start(t, "dev", test.flag).Wait()
		assert.Equal(t, test.status, result.Status, test.flag)
		assert.Contains(t, result.Stderr, test.cause)
		assert.Empty(t, result.Stdout)
	}
}
