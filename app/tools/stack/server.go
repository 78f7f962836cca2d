package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute // crash recovery on a busy machine included
	stopTimeout  = 30 * time.Second
	probeTimeout = 5 * time.Second
	logTailLines = 5
)

// Server is a child process that listens on a fixed loopback port, and can be
// stopped, crashed, frozen and started again. It is safe for concurrent use.
type Server struct {
	name   string
	bin    string
	args   []string
	folder folder
	port   *Port

	stopSignal   syscall.Signal // asks for a clean shutdown
	orphanSignal syscall.Signal // ends it and its children promptly

	ready     func(context.Context) error
	prepare   func(context.Context, *os.File) error // optional: runs before each start, with the locked folder
	afterKill func()                                // optional

	mu      sync.Mutex
	process *Process
}

func newServer(p program, dir string) (*Server, error) {
	s := &Server{name: p.name, stopSignal: syscall.SIGTERM, orphanSignal: syscall.SIGKILL}
	var err error
	if s.bin, err = p.find(); err != nil {
		return nil, err
	}
	if s.folder, err = makeFolder(dir); err != nil {
		return nil, err
	}
	if s.port, err = s.folder.port(); err != nil {
		return nil, err
	}
	return s, nil
}

// Addr is the server's host:port. It stays the same for as long as its folder does.
func (s *Server) Addr() string { return s.port.Addr() }

// Port is the port of Addr.
func (s *Server) Port() int { return s.port.Number }

// Dir is the folder that holds the server's files.
func (s *Server) Dir() string { return s.folder.path }

// LogPath names the file that takes the server's output.
func (s *Server) LogPath() string { return filepath.Join(s.folder.path, "server.log") }

// Done is closed when the current run ends, for whatever reason.
func (s *Server) Done() <-chan struct{} { return s.current().Done() }

// Freeze suspends the server: connections stay open, and nothing answers.
func (s *Server) Freeze() { s.current().Freeze() }

// Thaw undoes Freeze.
func (s *Server) Thaw() { s.current().Thaw() }

func (s *Server) current() *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// Start runs a stopped or killed server again, on the same port and data, and
// returns once it answers. The context bounds only the start.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		return fmt.Errorf("start %s: it is running already", s.name)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.start(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	return nil
}

// Stop shuts the server down cleanly and waits. It does nothing if the server is down.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return nil
	}
	if err := s.process.Stop(s.stopSignal, stopTimeout); err != nil {
		return fmt.Errorf("stop %s: %w", s.name, s.withLog(err))
	}
	return nil
}

// Kill crashes the server and all its children. It does nothing if the server is down.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		s.kill()
	}
}

func (s *Server) kill() {
	s.process.Kill()
	// Wait for its children too: they hold the folder's lock to their end.
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if dir, err := s.folder.lock(ctx); err == nil { // else the next Start reports it
		_ = dir.Close()
	}
	if s.afterKill != nil {
		s.afterKill()
	}
}

func (s *Server) running() bool {
	if s.process == nil {
		return false
	}
	select {
	case <-s.process.Done():
		return false
	default:
		return true
	}
}

func (s *Server) start(ctx context.Context) error {
	dir, err := s.folder.lock(ctx)
	if err != nil {
		return err
	}
	if err := s.folder.checkFree(ctx, s.port); err != nil {
		return errors.Join(err, dir.Close())
	}
	if s.prepare != nil {
		if err := s.prepare(ctx, dir); err != nil {
			return errors.Join(err, dir.Close())
		}
	}
	process, err := s.spawn(dir, s.bin, s.args...)
	_ = dir.Close() // the lock is the child's now
	if err != nil {
		return err
	}
	s.process = process

	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := s.ready(probeCtx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-process.Done():
			return s.withLog(fmt.Errorf("it ended at once (%s)", process.cmd.ProcessState))
		case <-ctx.Done():
			s.kill()
			return s.withLog(fmt.Errorf("%w: %w", ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}

// spawn runs a program as the folder's user, with dir as its descriptor 3 and
// its output in a new log.
func (s *Server) spawn(dir *os.File, bin string, args ...string) (*Process, error) {
	log, err := os.Create(s.LogPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(bin, args...)
	cmd.Dir = "/" // the current folder may be closed to the server's user
	// Nothing else is passed on: PGDATA, PGPORT and the like are meant for the user's own server.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.folder.owner}
	return Spawn(cmd, s.orphanSignal)
}

// withLog adds the end of the server's log, where the cause usually stands.
func (s *Server) withLog(err error) error {
	log, _ := os.ReadFile(s.LogPath()) // without a log, err alone must do
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	tail := lines[max(0, len(lines)-logTailLines):]
	return fmt.Errorf("%w; %s ends: %s", err, s.LogPath(), strings.Join(tail, " | "))
}
