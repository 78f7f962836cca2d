package strategy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/tools/stack"
)

// Binary is a likelock executable that runs as `serve`, with the default settings.
type Binary struct {
	port    *stack.Port
	process *stack.Process
}

// StartBinary runs the executable at path, and waits until it answers.
func StartBinary(ctx context.Context, path string, stores app.Stores) (*Binary, error) {
	port, err := stack.ReservePort()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), path, "serve", "--log-level=warn", "--listen="+port.Addr(),
		"--api-key="+APIKey, "--database-url="+stores.DatabaseURL, "--redis-url="+stores.RedisURL)
	cmd.Env, cmd.Stderr = []string{}, os.Stderr // A LIKELOCK_ variable would change its settings.
	process, err := stack.Spawn(cmd, syscall.SIGKILL)
	if err != nil {
		port.Release()
		return nil, err
	}
	b := &Binary{port: port, process: process}
	ctx, cancel := context.WithTimeout(ctx, processTimeout)
	defer cancel()
	for !b.answers(ctx) {
		select {
		case <-process.Done():
			return nil, errors.Join(fmt.Errorf("%s ended before it served", path), b.Stop())
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("waiting for %s: %w", path, ctx.Err()), b.Stop())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return b, nil
}

// answers needs a reply, because a server opens its port before it has migrated.
func (b *Binary) answers(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.BaseURL()+"/readyz", http.NoBody)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// BaseURL is where it listens.
func (b *Binary) BaseURL() string { return "http://" + b.port.Addr() }

// PID is the id of the process.
func (b *Binary) PID() int { return b.process.PID() }

// Stop sends SIGTERM, and waits for the process to end.
func (b *Binary) Stop() error {
	defer b.port.Release()
	return b.process.Stop(syscall.SIGTERM, processTimeout)
}
