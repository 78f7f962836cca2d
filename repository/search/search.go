// Package search stores popular searches. PostgreSQL has each keyword's total,
// its recent counts in time buckets, how many members searched for it, and what is
// blocked. Redis has the searches that are not yet flushed, the top of each ranking,
// and a copy of the blocklist.
//
// It is not for other programs to import.
package search

import (
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
)

// Postgres is the searches in PostgreSQL.
type Postgres struct {
	db *pg.DB
}

// NewPostgres returns the searches in db.
func NewPostgres(db *pg.DB) *Postgres { return &Postgres{db: db} }

// Redis is the searches in Redis.
type Redis struct {
	client *redisx.Client
	// keys are the KEYS of every script.
	keys []string
}

// NewRedis returns the searches under client's prefix.
func NewRedis(client *redisx.Client) *Redis {
	r := &Redis{client: client}
	for _, name := range []string{
		"state",     // a hash of the log's id, its turn, its size and what was flushed last
		"built",     // a hash of what each ranking was built from, and its cutoff
		"open",      // a hash of the open batch's counts, by keyword
		"queue",     // a list of the closed batches
		"unflushed", // a hash of the sum of all batches, by keyword
		"blocked",   // the set of blocked keywords
	} {
		r.keys = append(r.keys, client.Keys.Search(name))
	}
	for _, window := range Windows() {
		r.keys = append(r.keys, r.rankingKey(window))
	}
	return r
}

func (r *Redis) rankingKey(window Window) string {
	return r.client.Keys.Search("ranking:" + window.Name)
}
