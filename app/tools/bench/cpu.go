package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/likelock/likelock/app/tools/stack"
)

// cpuTimes is the CPU time that each part has used so far.
type cpuTimes struct{ postgres, redis, servers time.Duration }

func (r *run) cpu(ctx context.Context) (cpuTimes, error) {
	postgres, postgresErr := r.stores.postgresCPU(ctx)
	redis, redisErr := r.stores.redisCPU(ctx)
	// Buffered servers are stopped for their last flush, so those that have ended count too.
	servers, err := endedChildrenCPU(os.Getpid())
	for _, server := range r.servers {
		used, serverErr := processCPU(server.PID())
		servers += used
		err = errors.Join(err, serverErr)
	}
	return cpuTimes{postgres, redis, servers}, errors.Join(postgresErr, redisErr, err)
}

func (s *stores) redisCPU(ctx context.Context) (time.Duration, error) {
	pid, err := s.redisNumber(ctx, "Server", "process_id")
	if err != nil {
		return 0, err
	}
	return processCPU(pid)
}

// redisNumber reads one item of INFO.
func (s *stores) redisNumber(ctx context.Context, section, item string) (int, error) {
	info := s.client.InfoMap(ctx, section)
	n, err := strconv.Atoi(info.Item(section, item))
	return n, errors.Join(info.Err(), err)
}

// postgresCPU sums all of PostgreSQL's processes, except the one that answers the benchmark's own queries.
func (s *stores) postgresCPU(ctx context.Context) (used time.Duration, err error) {
	var postmaster, own int
	pidFile, fileErr := os.ReadFile(filepath.Join(s.postgres.Dir(), "data", "postmaster.pid"))
	_, scanErr := fmt.Sscan(string(pidFile), &postmaster)
	if err := errors.Join(fileErr, scanErr, s.db.GetContext(ctx, &own, `SELECT pg_backend_pid()`)); err != nil {
		return 0, fmt.Errorf("finding PostgreSQL's processes: %w", err)
	}
	const attempts = 20
	for range attempts {
		if used, err = familyCPU(postmaster, own); err == nil {
			break
		}
	}
	return used, err
}

// familyCPU sums a process and its children, living or ended. It fails if a
// child ends meanwhile, since that one would be counted twice or not at all.
func familyCPU(parent, except int) (time.Duration, error) {
	ended, err := endedChildrenCPU(parent)
	sum := ended
	for _, pid := range append(stack.Children(parent), parent) {
		if pid != except {
			used, processErr := processCPU(pid)
			sum += used
			err = errors.Join(err, processErr)
		}
	}
	endedNow, againErr := endedChildrenCPU(parent)
	if endedNow != ended {
		return 0, errors.New("a process ended while its CPU time was read")
	}
	return sum, errors.Join(err, againErr)
}
