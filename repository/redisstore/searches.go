package redisstore

import (
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// Searches is the searches that are not yet flushed, the top of each ranking, and a copy of the blocklist.
type Searches struct {
	client *redisx.Client
	// keys are the KEYS of every script.
	keys []string
}

// NewSearches returns the searches under client's prefix.
func NewSearches(client *redisx.Client) *Searches {
	r := &Searches{client: client}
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
	for _, window := range model.SearchWindows() {
		r.keys = append(r.keys, r.rankingKey(window))
	}
	return r
}

func (r *Searches) rankingKey(window model.SearchWindow) string {
	return r.client.Keys.Search("ranking:" + window.Name)
}
