package stack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
)

// Redis is a private Redis, or a Sentinel. It has no password.
type Redis struct{ *Server }

// StartRedis starts Redis on the data in dir. Each setting is a line of
// redis.conf, such as "appendonly yes". Persistence is as Redis ships: Stop
// saves a snapshot, and Kill loses what came after the last one.
func StartRedis(ctx context.Context, dir string, settings ...string) (*Redis, error) {
	return startRedis(ctx, dir, settings)
}

// StartSentinel starts Redis as a Sentinel. Each setting is a line of sentinel.conf.
func StartSentinel(ctx context.Context, dir string, settings ...string) (*Redis, error) {
	return startRedis(ctx, dir, settings, "--sentinel")
}

func startRedis(ctx context.Context, dir string, settings []string, flags ...string) (*Redis, error) {
	s, err := newServer(redisProgram, dir)
	if err != nil {
		return nil, err
	}
	// Written once, not at each Start: a Sentinel keeps its state in this file.
	const file = "redis.conf"
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\ndir '%s'\n%s\n",
		s.Port(), strings.ReplaceAll(s.Dir(), "'", `\'`), strings.Join(settings, "\n"))
	if err := s.folder.write(file, config); err != nil {
		return nil, err
	}
	r := &Redis{s}
	s.args = append([]string{filepath.Join(s.Dir(), file)}, flags...)
	s.ready = r.ping
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// URL connects to the server.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// ping uses a bare socket, because a client library would retry and log.
func (r *Redis) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	if _, err := io.WriteString(conn, "PING\r\n"); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New("it is still loading its data")
	}
	return err
}
