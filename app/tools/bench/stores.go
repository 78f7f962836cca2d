package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/tools/bench/strategy"
	"github.com/likelock/likelock/app/tools/stack"
)

const maxPool = 128

// database is one of PostgreSQL's, with the names of the steps of run.fill that it has had.
type database struct {
	name string
	has  map[string]bool
}

// stores is a PostgreSQL and a Redis that last for one race.
type stores struct {
	dir      string
	postgres *stack.Postgres
	redis    *stack.Redis
	admin    *sqlx.DB
	client   *redis.Client
	// current is the database of the current run, and db the benchmark's one connection to it.
	current *database
	db      *sqlx.DB
	// filled is the database of the strategy of that name. It lasts through all rounds, since it takes long to fill.
	filled *database
	// The servers reach the stores at these addresses, which may be the proxies'.
	postgresAddr, redisAddr string
	proxies                 []*strategy.Process
}

func startStores(ctx context.Context, o Options) (_ *stores, err error) {
	s := &stores{}
	if s.dir, err = os.MkdirTemp("", "likebench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	s.postgres, err = stack.StartPostgres(ctx, filepath.Join(s.dir, "postgres"), "max_connections="+strconv.Itoa(maxPool*(1+slices.Max(o.Servers))))
	if err != nil {
		return nil, err
	}
	if s.redis, err = stack.StartRedis(ctx, filepath.Join(s.dir, "redis")); err != nil {
		return nil, err
	}
	s.client = redis.NewClient(&redis.Options{Addr: s.redis.Addr()})
	if s.admin, err = sqlx.Open("postgres", s.postgres.URL()); err != nil {
		return nil, err
	}
	if s.postgresAddr, err = s.delayed(ctx, s.postgres.Addr(), o.Delay); err != nil {
		return nil, err
	}
	if s.redisAddr, err = s.delayed(ctx, s.redis.Addr(), o.redisDelay()); err != nil {
		return nil, err
	}
	return s, nil
}

// delayed gives an address at which the store is that much further away.
func (s *stores) delayed(ctx context.Context, store string, delay time.Duration) (string, error) {
	if delay == 0 {
		return store, nil
	}
	proxy, err := strategy.Start(ctx, strategy.Spec{Proxy: &strategy.Proxy{Store: store, Delay: delay}})
	if err != nil {
		return "", err
	}
	s.proxies = append(s.proxies, proxy)
	return proxy.URL, nil
}

func (s *stores) urls() app.Stores {
	return app.Stores{
		DatabaseURL: strings.Replace(s.postgres.DatabaseURL(s.current.name), s.postgres.Addr(), s.postgresAddr, 1),
		RedisURL:    strings.Replace(s.redis.URL(), s.redis.Addr(), s.redisAddr, 1),
	}
}

// close kills the servers, since their data is not wanted.
func (s *stores) close() error {
	var errs []error
	for _, proxy := range s.proxies {
		errs = append(errs, proxy.Stop())
	}
	for _, db := range []*sqlx.DB{s.db, s.admin} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	if s.redis != nil {
		errs = append(errs, s.client.Close())
		s.redis.Kill()
	}
	if s.postgres != nil {
		s.postgres.Kill()
	}
	return errors.Join(append(errs, os.RemoveAll(s.dir))...)
}

// reset leaves no rows, vacuuming or keys from one run to the next, except in the filled database.
func (s *stores) reset(ctx context.Context, filled bool) (err error) {
	const usual = "race"
	if s.db != nil {
		if err := s.db.Close(); err != nil {
			return err
		}
	}
	if _, err := s.admin.ExecContext(ctx, "DROP DATABASE IF EXISTS "+usual+" WITH (FORCE)"); err != nil {
		return fmt.Errorf("dropping the last database: %w", err)
	}
	switch {
	case !filled:
		s.current, err = s.create(ctx, usual)
	case s.filled == nil:
		s.filled, err = s.create(ctx, strategy.Filled)
		s.current = s.filled
	default:
		s.current = s.filled
	}
	if err != nil {
		return fmt.Errorf("making an empty database: %w", err)
	}
	// The benchmark's own queries stay in one process and out of the log, so that no strategy is charged for them.
	s.db, err = sqlx.Open("postgres", s.postgres.DatabaseURL(s.current.name)+"&max_parallel_workers_per_gather=0&jit=off&log_statement=none")
	if err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	if !filled {
		err = s.exec(ctx, strategy.Tables)
	}
	return errors.Join(err, s.client.FlushAll(ctx).Err())
}

func (s *stores) create(ctx context.Context, name string) (*database, error) {
	_, err := s.admin.ExecContext(ctx, "CREATE DATABASE "+name)
	return &database{name: name, has: map[string]bool{}}, err
}

func (s *stores) hasTable(ctx context.Context, name string) (found bool, err error) {
	err = s.db.GetContext(ctx, &found, `SELECT to_regclass($1) IS NOT NULL`, name)
	return found, err
}

func (s *stores) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("preparing the database: %w", err)
		}
	}
	return nil
}

// describe names the stores' versions, and says whether commits wait for the disk.
func (s *stores) describe(ctx context.Context) (string, error) {
	var postgres, fsync string
	err := s.admin.QueryRowContext(ctx, `SELECT current_setting('server_version'), current_setting('fsync')`).Scan(&postgres, &fsync)
	postgres, _, _ = strings.Cut(postgres, " ")
	info := s.client.InfoMap(ctx, "server")
	return fmt.Sprintf("PostgreSQL %s with fsync %s, Redis %s", postgres, fsync, info.Item("Server", "redis_version")),
		errors.Join(err, info.Err())
}

// roundTrip gives the median time of a PING to Redis on the servers' way to it,
// in milliseconds. It shows how well the proxy keeps to its delay.
func (s *stores) roundTrip(ctx context.Context) (float64, error) {
	client := redis.NewClient(&redis.Options{Addr: s.redisAddr})
	defer client.Close()
	millis := make([]float64, 21)
	for i := range millis {
		start := time.Now()
		if err := client.Ping(ctx).Err(); err != nil {
			return 0, fmt.Errorf("timing a round trip to Redis: %w", err)
		}
		millis[i] = time.Since(start).Seconds() * 1000
	}
	return spreadOf(millis).Median, nil
}
