package stacktest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

const shownLogBytes = 6 << 10

// Command prepares a program that is on PATH or in /usr/sbin. It gets none of the
// test's variables but PATH, since those may point it at a developer's own servers.
func Command(tb testing.TB, name string, args ...string) *exec.Cmd {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath(filepath.Join("/usr/sbin", name))
	}
	require.NoError(tb, err, "%s is not installed; the make target of this test installs it", name)
	cmd := exec.Command(path, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + tb.TempDir()}
	return cmd
}

// Background runs cmd until the test ends, and shows the end of its output if the test fails.
func Background(tb testing.TB, cmd *exec.Cmd) *stack.Process {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	require.NoError(tb, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	process, err := stack.Spawn(cmd, syscall.SIGTERM)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		process.Kill()
		if output, _ := os.ReadFile(log.Name()); tb.Failed() {
			tb.Logf("the output of %s ends:\n%s", cmd, output[max(0, len(output)-shownLogBytes):])
		}
	})
	return process
}

// Listening runs cmd as Background does, and waits until it accepts connections at addr.
func Listening(tb testing.TB, cmd *exec.Cmd, addr string) *stack.Process {
	tb.Helper()
	process := Background(tb, cmd)
	for deadline := time.Now().Add(time.Minute); ; {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", addr)
		if err == nil {
			require.NoError(tb, conn.Close())
			return process
		}
		require.True(tb, time.Now().Before(deadline), "%s does not listen: %v", cmd, err)
		select {
		case <-process.Done():
			tb.Fatalf("%s ended at once: %v", cmd, process.Wait())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Etcd starts an etcd of one member, and gives its host:port.
func Etcd(tb testing.TB) string {
	tb.Helper()
	addr, peer := Port(tb).Addr(), "http://"+Port(tb).Addr()
	Listening(tb, Command(tb, "etcd", "--name=test", "--data-dir", filepath.Join(tb.TempDir(), "data"),
		"--listen-client-urls=http://"+addr, "--advertise-client-urls=http://"+addr,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=test="+peer), addr)
	return addr
}
