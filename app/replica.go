package app

import (
	"context"
	"fmt"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// Replica is the flag of a standby for reads.
type Replica struct {
	ReplicaURL string `name:"replica-url" placeholder:"URL" help:"A PostgreSQL standby for lists, rankings and statistics, which may then lag by up to 5s."`
}

// parseStandby gives nil if the flag is not set.
func (r *Replica) parseStandby() (*pg.Standby, error) {
	if r.ReplicaURL == "" {
		return nil, nil
	}
	standby, err := pg.ParseStandby(r.ReplicaURL)
	if err != nil {
		return nil, fmt.Errorf("invalid --replica-url: %w", err)
	}
	return standby, nil
}

// startReplica returns where the reads that may lag are to run. server is the id of this server's heartbeat.
func (s *Server) startReplica(ctx context.Context, db *pg.DB, flags Replica, server string, monitor monitor) (pg.Querier, error) {
	standby, err := flags.parseStandby()
	if standby == nil {
		return db.Lists, err
	}
	for _, warning := range standby.Warnings {
		s.log.Warn(warning, "flag", "--replica-url")
	}
	config := pg.ReplicaConfig{Primary: db, Standby: standby, Server: server, OnRead: func(pg.ReplicaResult) {}}
	if monitor.metrics != nil {
		config.OnRead = monitor.metrics.ReplicaHook()
	}
	reader, err := pg.StartReplica(ctx, config, s.log)
	if err != nil {
		return nil, err
	}
	s.onStop(reader.Stop)
	if monitor.metrics != nil {
		monitor.metrics.WatchReplica(reader)
	}
	return reader, nil
}
