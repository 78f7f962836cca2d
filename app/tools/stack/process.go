package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchScript waits for its input to close, then sends signal $1 to its own
// process group. SIGCONT goes first, since a stopped process handles nothing.
const watchScript = `trap '' HUP INT QUIT TERM; read -r _; kill -s CONT 0; kill "-$1" 0`

// Process is one run of a child process that cannot outlive its parent.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done closes
}

// Spawn starts cmd, which gets orphanSignal if this process dies first. It runs
// in a process group of its own, so Ctrl-C reaches only the parent, which can
// then stop its children in order.
func Spawn(cmd *exec.Cmd, orphanSignal syscall.Signal) (*Process, error) {
	watcher := exec.Command("/bin/sh", "-c", watchScript, "watcher", strconv.Itoa(int(orphanSignal)))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil { // watcher.Wait closes it
		return nil, fmt.Errorf("watch %s: %w", cmd.Path, err)
	}
	if err := watcher.Start(); err != nil {
		return nil, fmt.Errorf("watch %s: %w", cmd.Path, err)
	}
	endGroup := func() {
		_ = syscall.Kill(-watcher.Process.Pid, syscall.SIGKILL)
		_ = watcher.Wait() // always "killed"
	}

	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, watcher.Process.Pid
	if err := cmd.Start(); err != nil {
		endGroup()
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
		endGroup()
	}()
	return p, nil
}

// PID is the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the process has ended, and returns what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends sig, to a frozen process too, and waits for the end. After grace
// it kills the process and says so.
func (p *Process) Stop(sig syscall.Signal, grace time.Duration) error {
	p.Thaw()
	_ = p.cmd.Process.Signal(sig) // fails only if it has ended already
	select {
	case <-p.done:
		return p.err
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("still running %s after signal %q, so it was killed", grace, sig)
	}
}

// Kill ends the process and its children at once, as a crash would.
func (p *Process) Kill() {
	p.Freeze() // else it could notice a child's death, or start another
	p.signalFamily(syscall.SIGKILL)
	<-p.done
}

// Freeze suspends the process and its children. Their sockets stay open and silent.
func (p *Process) Freeze() {
	_ = p.cmd.Process.Signal(syscall.SIGSTOP) // first, so that the list of children is final
	p.signalFamily(syscall.SIGSTOP)
}

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.signalFamily(syscall.SIGCONT) }

// signalFamily signals each child by its id, because PostgreSQL's children
// leave the process group.
func (p *Process) signalFamily(sig syscall.Signal) {
	if errors.Is(p.cmd.Process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return // its id may be someone else's by now
	}
	for _, pid := range Children(p.PID()) {
		_ = syscall.Kill(pid, sig) // fails only if it has ended already
	}
	_ = p.cmd.Process.Signal(sig)
}
