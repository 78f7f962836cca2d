package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/lib/pq"
	"golang.org/x/sys/unix"
)

const postgresUser = "likelock"

// Postgres is a private PostgreSQL. It trusts every connection from loopback.
type Postgres struct {
	*Server
	create creator
}

// creator makes the data of a new server, under that name in the server's locked folder.
type creator func(ctx context.Context, p *Postgres, dir *os.File, name string) error

var initdb = []string{"initdb", "--auth=trust", "--encoding=UTF8", "--locale=C"}

// StartPostgres starts PostgreSQL on the data in dir, which it creates where
// there is none. Durability is as PostgreSQL ships: fsync is on. Each setting
// reads like "max_connections=200".
func StartPostgres(ctx context.Context, dir string, settings ...string) (*Postgres, error) {
	return startPostgres(ctx, dir, createWith(initdb), settings)
}

// StartStandby starts a copy of p in dir, which follows p by streaming replication.
func (p *Postgres) StartStandby(ctx context.Context, dir string, settings ...string) (*Postgres, error) {
	return startPostgres(ctx, dir, createWith([]string{
		"pg_basebackup", "--host=127.0.0.1", "--port=" + strconv.Itoa(p.Port()), "--write-recovery-conf", "--checkpoint=fast",
	}), settings)
}

func startPostgres(ctx context.Context, dir string, create creator, settings []string) (*Postgres, error) {
	s, err := newServer(postgresProgram, dir)
	if err != nil {
		return nil, err
	}
	if err := s.folder.dropRoot(); err != nil {
		return nil, err
	}
	p := &Postgres{Server: s, create: create}
	s.args = []string{"-D", filepath.Join(s.folder.childPath, "data"), "-p", strconv.Itoa(s.Port())}
	for _, setting := range append([]string{
		"listen_addresses=127.0.0.1",
		"unix_socket_directories=",
		"dynamic_shared_memory_type=mmap", // in dir, so that a crash leaves nothing in /dev/shm
	}, settings...) {
		s.args = append(s.args, "-c", setting)
	}
	s.stopSignal, s.orphanSignal = syscall.SIGINT, syscall.SIGQUIT // its "fast" and "immediate" shutdowns
	s.prepare, s.afterKill = p.prepareData, p.freeSharedMemory
	s.ready = func(ctx context.Context) error { return pingPostgres(ctx, p.URL()) }
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// PostgresFolder gives the folder of PostgreSQL's programs.
func PostgresFolder() (string, error) {
	bin, err := postgresProgram.find()
	if err == nil {
		bin, err = filepath.EvalSymlinks(bin)
	}
	return filepath.Dir(bin), err
}

// URL connects to the default database as its superuser.
func (p *Postgres) URL() string { return p.DatabaseURL("postgres") }

// DatabaseURL connects to the named database.
func (p *Postgres) DatabaseURL(name string) string { return postgresURL(p.Addr(), name) }

// WriteFile saves a file that only the server can read, such as a TLS key. It
// returns the path to give in a setting.
func (p *Postgres) WriteFile(name, content string) (string, error) {
	return filepath.Join("..", name), p.folder.write(name, content)
}

func postgresURL(addr, database string) string {
	return "postgres://" + postgresUser + "@" + addr + "/" + database + "?sslmode=disable"
}

func pingPostgres(ctx context.Context, url string) error {
	connector, err := pq.NewConnector(url + "&connect_timeout=5")
	if err != nil {
		return err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (p *Postgres) pidFile() string { return filepath.Join(p.Dir(), "data", "postmaster.pid") }

func (p *Postgres) prepareData(ctx context.Context, dir *os.File) error {
	data := filepath.Join(p.Dir(), "data")
	if _, err := os.Stat(data); !errors.Is(err, fs.ErrNotExist) {
		// The folder's lock shows that the last run is over. PostgreSQL would
		// not believe it if that run's process id were in use again.
		return os.RemoveAll(p.pidFile())
	}

	// The data gets its real name last, so that a run cut short leaves no half of it.
	const suffix = ".new"
	if err := os.RemoveAll(data + suffix); err != nil {
		return err
	}
	if err := p.create(ctx, p, dir, "data"+suffix); err != nil {
		return err
	}
	return os.Rename(data+suffix, data)
}

// createWith makes the data with one of PostgreSQL's programs, which command names before its arguments.
func createWith(command []string) creator {
	return func(ctx context.Context, p *Postgres, dir *os.File, name string) error {
		bin, err := filepath.EvalSymlinks(p.bin) // The other program must be of the same version.
		if err != nil {
			return err
		}
		create, err := p.spawn(dir, filepath.Join(filepath.Dir(bin), command[0]), append([]string{
			"--pgdata", filepath.Join(p.folder.childPath, name), "--username", postgresUser, "--no-sync",
		}, command[1:]...)...)
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, create.Kill)()
		if err := create.Wait(); err != nil {
			return p.withLog(fmt.Errorf("%s: %w", command[0], errors.Join(ctx.Err(), err)))
		}
		return nil
	}
}

// freeSharedMemory removes the System V segment that a killed PostgreSQL
// leaves behind. macOS has only 32 of them.
func (p *Postgres) freeSharedMemory() {
	const segmentLine = 6                  // "key id"
	content, _ := os.ReadFile(p.pidFile()) // no file, no segment
	lines := strings.Split(string(content), "\n")
	if len(lines) <= segmentLine {
		return
	}
	var key, id int
	if _, err := fmt.Sscan(lines[segmentLine], &key, &id); err == nil {
		_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	}
}
