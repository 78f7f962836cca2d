package strategy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// processTimeout bounds each wait for a server process.
const processTimeout = time.Minute

// Process is a server in a process of its own. It takes orders as JSON on its
// standard input and stops when that ends, so it cannot outlive its parent.
type Process struct {
	// URL is where it listens.
	URL string

	cmd     *exec.Cmd
	input   io.WriteCloser
	answers *json.Decoder
}

// Start runs this program again as a server, and waits until it listens. The
// program must call [ServeIfAsked] first thing.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.CommandContext(context.WithoutCancel(ctx), self)}
	p.cmd.Env = append(os.Environ(), serverEnv+"=1")
	p.cmd.Stderr = os.Stderr
	// Ctrl-C is for the parent, which stops the servers before their stores.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.input, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.answers = json.NewDecoder(output)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a server: %w", err)
	}
	if err := p.ask(spec, &p.URL); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// Do carries out an order, and returns what the process has used so far.
func (p *Process) Do(order Order) (usage Usage, err error) {
	err = p.ask(order, &usage)
	return usage, err
}

// BaseURL is where it listens.
func (p *Process) BaseURL() string { return p.URL }

// PID is the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stop shuts the server down as SIGTERM does `serve`, and waits for it.
func (p *Process) Stop() error {
	defer p.killIfStuck().Stop()
	if err := errors.Join(p.input.Close(), p.cmd.Wait()); err != nil {
		return fmt.Errorf("stopping a server: %w", err)
	}
	return nil
}

func (p *Process) ask(question, answer any) error {
	defer p.killIfStuck().Stop()
	err := json.NewEncoder(p.input).Encode(question)
	if err == nil {
		err = p.answers.Decode(answer)
	}
	if err != nil {
		return fmt.Errorf("a server did not answer: %w", err)
	}
	return nil
}

func (p *Process) killIfStuck() *time.Timer {
	return time.AfterFunc(processTimeout, func() { _ = p.cmd.Process.Kill() }) // It may have just ended.
}
