package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/likelock/likelock/app"
)

const (
	// Progress is shown this often: in place on a terminal, or else in the log.
	redrawEvery      = 200 * time.Millisecond
	logProgressEvery = 2 * time.Second
	// interruptGrace is how long interrupted work has to stop by itself. Work
	// that is blocked on a pipe never would.
	interruptGrace = 2 * time.Second
)

// onConsole runs long work, and shows its progress on standard error.
func onConsole(ctx context.Context, log *slog.Logger, work func(app.Console) error) error {
	status := &statusLine{log: log, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	defer status.erase()
	every := logProgressEvery
	if status.terminal {
		every = redrawEvery
	}

	result := make(chan error, 1)
	go func() { result <- work(app.Console{Out: status, Log: log, Progress: status.set}) }()
	var giveUp <-chan time.Time
	for tick, interrupted := time.Tick(every), ctx.Done(); ; {
		select {
		case err := <-result:
			return err
		case <-tick:
			status.show()
		case <-interrupted:
			interrupted, giveUp = nil, time.After(interruptGrace)
		case <-giveUp:
			return errors.New("interrupted")
		}
	}
}

// statusLine is the latest progress, and the standard output that must not run into it.
type statusLine struct {
	log      *slog.Logger
	terminal bool

	mu          sync.Mutex
	stage       string
	done, total int64
	drawn       bool
}

func (s *statusLine) set(stage string, done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage, s.done, s.total = stage, done, total
}

func (s *statusLine) show() {
	s.mu.Lock()
	defer s.mu.Unlock()
	amount := fmt.Sprint(s.done)
	if s.total > 0 {
		amount += fmt.Sprintf(" of %d (%d%%)", s.total, 100*s.done/s.total)
	}
	switch {
	case s.stage == "":
	case s.terminal:
		// The cursor goes back to the start, so that a line of the log replaces this one.
		fmt.Fprintf(os.Stderr, "\x1b[K%s: %s\r", s.stage, amount)
		s.drawn = true
	default:
		s.log.Info(s.stage, "done", amount)
	}
}

func (s *statusLine) erase() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		fmt.Fprint(os.Stderr, "\x1b[K")
		s.drawn = false
	}
}

func (s *statusLine) Write(p []byte) (int, error) {
	s.erase()
	return os.Stdout.Write(p)
}
