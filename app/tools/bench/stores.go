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

const (
	maxPool  = 128
	database = "race"
)

// stores is a PostgreSQL and a Redis that last for one race.
type stores struct {
	dir      string
	postgres *stack.Postgres
	redis    *stack.Redis
	admin    *sqlx.DB
	client   *redis.Client
	// db reaches the database of the current run.
	db *sqlx.DB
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
	if s.db, err = sqlx.Open("postgres", s.postgres.DatabaseURL(database)); err != nil {
		return nil, err
	}
	s.db.SetMaxIdleConns(0) // The database is dropped between runs.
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
		DatabaseURL: strings.Replace(s.postgres.DatabaseURL(database), s.postgres.Addr(), s.postgresAddr, 1),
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

// reset leaves no rows, vacuuming or keys from one run to the next.
func (s *stores) reset(ctx context.Context) error {
	for _, statement := range []string{"DROP DATABASE IF EXISTS " + database + " WITH (FORCE)", "CREATE DATABASE " + database} {
		if _, err := s.admin.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("making an empty database: %w", err)
		}
	}
	return errors.Join(s.exec(ctx, strategy.Tables), s.client.FlushAll(ctx).Err())
}

// schemaOf names the schema in which a strategy has the relations boards and board_likes.
func schemaOf(s strategy.Strategy) string {
	if s.Ours() {
		return "likelock"
	}
	return "rival"
}

// addBoards adds the boards 0 to n-1.
func (s *stores) addBoards(ctx context.Context, schema string, n int) error {
	// For the rivals and for likelock's formats 1 and 2, boards is a table.
	var isTable bool
	err := s.db.GetContext(ctx, &isTable, `SELECT relkind = 'r' FROM pg_class WHERE oid = $1::regclass`, schema+".boards")
	if err != nil {
		return fmt.Errorf("finding the boards: %w", err)
	}
	ids := fmt.Sprintf(`(SELECT generate_series(0, %d)::text AS id) AS ids`, n-1)
	if isTable {
		return s.exec(ctx, `INSERT INTO `+schema+`.boards (id) SELECT id FROM `+ids, `ANALYZE `+schema+`.boards`)
	}
	return s.exec(ctx, `
		INSERT INTO likelock.stored_targets (key, shard, kind, id)
		SELECT likelock.new_key('board', id), likelock.shard('board', id), 'board', id FROM `+ids,
		`ANALYZE likelock.stored_targets`)
}

// addBigBoard gives likelock's board 0 its likes, from members whose ids mingle with those to come.
func (s *stores) addBigBoard(ctx context.Context) error {
	return s.exec(ctx,
		fmt.Sprintf(`
			WITH board AS (
				UPDATE likelock.stored_targets SET counts = '{"like": %[1]d}' WHERE kind = 'board' AND id = '0' RETURNING *)
			INSERT INTO likelock.stored_reactions (member_id, target, shard, kind, reaction, reacted_at)
			SELECT left(md5(n::text), 17) COLLATE "C", key, shard, kind, 'like', now()
			FROM board, generate_series(1, %[1]d) n ORDER BY 1`, bigLikes),
		`VACUUM ANALYZE likelock.stored_reactions`)
}

func (s *stores) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("filling the database: %w", err)
		}
	}
	return nil
}

// snapshot is what PostgreSQL holds.
type snapshot struct {
	counts []int64 // likes and views, by board
	rows   int64
}

func (s *stores) snapshot(ctx context.Context, schema string) (c snapshot, err error) {
	err = errors.Join(
		s.db.SelectContext(ctx, &c.counts, `SELECT like_count + view_count FROM `+schema+`.boards ORDER BY id::int`),
		s.db.GetContext(ctx, &c.rows, `SELECT count(*) FROM `+schema+`.board_likes`))
	if err != nil {
		return c, fmt.Errorf("reading the counts: %w", err)
	}
	return c, nil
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
