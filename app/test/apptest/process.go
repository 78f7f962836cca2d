package apptest

import (
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

const shownLogBytes = 8 << 10

// Process is a running command of likelock. Kill, Freeze, Thaw, Done and PID
// come from stack.Process.
type Process struct {
	*stack.Process

	tb             testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
}

// Result is what a finished command left.
type Result struct {
	Status         int // -1 if a signal ended it
	Stdout, Stderr string
}

// Start runs a command in the background, until the test ends at the latest.
func (b Binary) Start(tb testing.TB, args ...string) *Process {
	tb.Helper()
	p := &Process{tb: tb, cmd: exec.Command(b.Path, args...)}
	p.cmd.Env, p.cmd.Dir = b.environment(), b.Dir
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = b.Stdin, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: b.User}
	var err error
	p.Process, err = stack.Spawn(p.cmd, syscall.SIGKILL)
	require.NoError(tb, err)

	tb.Cleanup(func() {
		p.Kill()
		log := p.Stderr()
		if at := strings.Index(log, "WARNING: DATA RACE"); at >= 0 {
			tb.Errorf("data race in likelock %q:\n%s", args, log[at:min(len(log), at+shownLogBytes)])
		} else if tb.Failed() {
			tb.Logf("the log of likelock %q ends:\n%s", args, log[max(0, len(log)-shownLogBytes):])
		}
	})
	return p
}

// Stdout is all that the process has written to its standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is its log so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends sig and does not wait.
func (p *Process) Signal(sig syscall.Signal) {
	p.tb.Helper()
	require.NoError(p.tb, p.cmd.Process.Signal(sig))
}

// Stop sends SIGTERM and waits for the end.
func (p *Process) Stop() Result {
	p.tb.Helper()
	p.Thaw()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the process to end by itself.
func (p *Process) Wait() Result {
	p.tb.Helper()
	const limit = 5 * Patience // a command may have real work to do
	select {
	case <-p.Done():
	case <-time.After(limit):
		p.tb.Fatalf("%q still runs after %s", p.cmd.Args, limit)
	}
	return Result{Status: p.cmd.ProcessState.ExitCode(), Stdout: p.Stdout(), Stderr: p.Stderr()}
}

// Await waits until the output or the log matches a regular expression, and
// gives the match and its groups.
func (p *Process) Await(pattern string) []string {
	p.tb.Helper()
	expression := regexp.MustCompile(pattern)
	timeout := time.After(Patience)
	for ended := false; ; {
		if match := expression.FindStringSubmatch(p.Stdout() + p.Stderr()); match != nil {
			return match
		}
		if ended {
			p.tb.Fatalf("%q ended (%s) and never wrote %q", p.cmd.Args, p.cmd.ProcessState, pattern)
		}
		select {
		case <-p.Done():
			ended = true // after one more look at what it wrote last
		case <-timeout:
			p.tb.Fatalf("%q did not write %q within %s", p.cmd.Args, pattern, Patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// output can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
