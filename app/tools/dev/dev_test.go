package dev_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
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
