package strategy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/alecthomas/kong"
	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
)

// APIKey is the key that the servers accept.
const APIKey = "likebench"

// serverEnv marks a process as one of the servers.
const serverEnv = "LIKEBENCH_SERVER"

// Spec says what a server is to run.
type Spec struct {
	Name   string
	Stores app.Stores
	// Proxy, if set, makes the process that proxy instead. Its URL is then host:port.
	Proxy *Proxy
}

// Order is an instruction to a running server. Every order ends the CPU profile
// that the one before it began.
type Order struct {
	// Pool, if set, sizes a rival's pool of PostgreSQL connections.
	Pool int
	// Collect asks for a garbage collection before the usage is read.
	Collect bool
	// Profile, if set, names the file for a new CPU profile.
	Profile string
}

// ServeIfAsked never returns in a process made by [Start], and does nothing in any other.
func ServeIfAsked() {
	if os.Getenv(serverEnv) == "" {
		return
	}
	if err := serve(context.Background(), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve runs a likelock server or a rival. A rival's connections end with the process.
func serve(ctx context.Context, orders *json.Decoder, answers *json.Encoder) (err error) {
	var spec Spec
	if err := orders.Decode(&spec); err != nil {
		return err
	}
	if spec.Proxy != nil {
		return spec.Proxy.serve(orders, answers)
	}
	s := Named(spec.Name)
	p, err := newParts(spec.Stores)
	if err != nil {
		return err
	}
	if s.Name == Group {
		// Nothing listens on this port. While Redis is unreachable, likelock
		// writes under PostgreSQL's row lock alone.
		port, err := stack.ReservePort()
		if err != nil {
			return err
		}
		defer port.Release()
		spec.Stores.RedisURL = "redis://" + port.Addr()
	}
	addr, stop, err := s.listen(ctx, spec.Stores, p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	if err := answers.Encode("http://" + addr); err != nil {
		return err
	}
	return obey(orders, answers, p.db)
}

// listen starts no likelock beside a rival, which would be charged for its background work.
func (s Strategy) listen(ctx context.Context, stores app.Stores, p parts) (addr string, stop func() error, err error) {
	if !s.Ours() {
		return serveRival(ctx, s.route(p), p.db)
	}
	server, err := s.startLikelock(ctx, stores)
	if err != nil {
		return "", nil, err
	}
	return server.Addr(), server.Stop, nil
}

func newParts(stores app.Stores) (parts, error) {
	db, dbErr := sqlx.Open("postgres", stores.DatabaseURL)
	options, redisErr := redis.ParseURL(stores.RedisURL)
	if err := errors.Join(dbErr, redisErr); err != nil {
		return parts{}, err
	}
	client := redis.NewClient(options)
	return parts{db: &database{db: db}, redis: client, locker: lock.New(client)}, nil
}

func (s Strategy) startLikelock(ctx context.Context, stores app.Stores) (*app.Server, error) {
	flags, level := []string{"--listen=127.0.0.1:0", "--api-key=" + APIKey}, slog.LevelWarn
	switch s.Name {
	case Buffered:
		flags = append(flags, "--like-mode=buffered", "--view-mode=buffered")
	case Group:
		// Its Redis is unreachable on purpose, so warnings about that are noise.
		level = slog.LevelError
		logging.Disable()
	}
	// Parsing gives every other setting the default that `serve` has.
	var config app.Config
	if _, err := kong.Must(&config).Parse(flags); err != nil {
		return nil, err
	}
	return app.Start(ctx, stores, config, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
}

// obey answers each order with the process's usage, until there are no more.
func obey(orders *json.Decoder, answers *json.Encoder, db *database) error {
	stopProfile := func() error { return nil }
	for {
		var order Order
		if err := orders.Decode(&order); errors.Is(err, io.EOF) {
			return stopProfile()
		} else if err = errors.Join(err, stopProfile()); err != nil {
			return err
		}
		if order.Pool > 0 {
			db.resize(order.Pool)
		}
		if order.Collect {
			runtime.GC()
			runtime.GC() // The first only moves what a sync.Pool holds to its second list.
		}
		usage, err := OwnUsage()
		if err != nil {
			return err
		}
		if stopProfile, err = startProfile(order.Profile); err != nil {
			return err
		}
		if err := answers.Encode(usage); err != nil {
			return err
		}
	}
}

// startProfile does nothing for an empty path.
func startProfile(path string) (stop func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}
