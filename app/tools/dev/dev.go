// Package dev is `likelock dev`: a private PostgreSQL and Redis, one or more
// servers on them, and a few samples if they are empty. It is not for other programs to import.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gofrs/flock"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/tools/stack"
)

const (
	apiKey = "dev"
	// connectionsPerServer leaves room for a server's pool, and for psql beside it.
	connectionsPerServer = 100
)

// Run starts everything, writes to out how to try it, and stops it all when ctx
// ends. cfg must be valid.
func Run(ctx context.Context, cfg Config, out io.Writer, log *slog.Logger) (err error) {
	var started session
	defer func() {
		if ctx.Err() != nil {
			err = nil // Ctrl-C during the start is no failure
		}
		err = errors.Join(err, started.stop())
	}()

	if err := started.lockFolder(cfg.DataDir); err != nil {
		return err
	}
	if err := started.startStores(ctx, cfg); err != nil {
		return err
	}
	if err := started.startServers(ctx, cfg, log); err != nil {
		return err
	}
	sampled := false
	if !cfg.Empty {
		if sampled, err = createSamples(ctx, started.url(0)); err != nil {
			return err
		}
	}
	if _, err := io.WriteString(out, started.welcome(cfg.DataDir, sampled)); err != nil {
		return err
	}
	started.wait(ctx, log)
	return nil
}

// session is what Run has started so far.
type session struct {
	postgres *stack.Postgres
	redis    *stack.Redis
	servers  []*app.Server
	stops    []func() error // in the order of starting
}

func (s *session) lockFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "dev.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return fmt.Errorf("another likelock dev is using %s: stop it, or give this one its own --data-dir", dir)
	}
	s.stops = append(s.stops, lock.Unlock)
	return nil
}

func (s *session) startStores(ctx context.Context, cfg Config) (err error) {
	s.postgres, err = stack.StartPostgres(ctx, filepath.Join(cfg.DataDir, "postgres"),
		"max_connections="+strconv.Itoa(cfg.Servers*connectionsPerServer),
		// The default path starts with the schema that has the user's name, and that is likelock's.
		"search_path=public")
	if err != nil {
		return err
	}
	s.stops = append(s.stops, s.postgres.Stop)

	s.redis, err = stack.StartRedis(ctx, filepath.Join(cfg.DataDir, "redis"), "appendonly yes")
	if err != nil {
		return err
	}
	s.stops = append(s.stops, s.redis.Stop)
	return nil
}

func (s *session) startServers(ctx context.Context, cfg Config, log *slog.Logger) error {
	stores := app.Stores{DatabaseURL: s.postgres.URL(), RedisURL: s.redis.URL()}
	demo := newDemo()
	for i := range cfg.Servers {
		serverConfig, err := cfg.server(i)
		if err != nil {
			return err
		}
		server, err := demo.start(ctx, stores, serverConfig, log)
		if err != nil {
			return err
		}
		s.servers, s.stops = append(s.servers, server), append(s.stops, server.Stop)
	}
	s.stops = append(s.stops, func() error {
		demo.bursts.stop()
		return nil
	})
	return nil
}

func (s *session) url(server int) string { return "http://" + s.servers[server].Addr() }

// wait returns when ctx or a server ends. A store that ends is only reported:
// killing one is how a user sees what likelock does without it.
func (s *session) wait(ctx context.Context, log *slog.Logger) {
	var group sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	when := func(done <-chan struct{}, do func()) {
		group.Go(func() {
			select {
			case <-done:
				do()
			case <-ctx.Done():
			}
		})
	}
	for _, server := range s.servers {
		when(server.Done(), cancel)
	}
	for name, store := range map[string]*stack.Server{"PostgreSQL": s.postgres.Server, "Redis": s.redis.Server} {
		when(store.Done(), func() {
			log.Warn(name+" has ended; restart likelock dev to get it back", "log", store.LogPath())
		})
	}
	group.Wait()
}

// stop goes in reverse, so that the servers finish their requests while the stores still run.
func (s *session) stop() error {
	var err error
	for _, stop := range slices.Backward(s.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
