// Package targets has the rules for kinds and their targets: defining, creating, changing, reading and
// listing them. Package write has their reactions and views, and package moderation their removal.
//
// It is not for other programs to import.
package targets

import (
	"github.com/likelock/likelock/repository/postgres"
)

// Service creates, changes, reads and lists targets.
type Service struct {
	store  *postgres.Targets
	kinds  *Kinds
	editor *Editor
	buffer Buffer
	// stored reads from PostgreSQL, in queries that callers share.
	stored *sharedReads
}

// New returns the targets in store. buffer is NoBuffer in durable mode.
func New(store *postgres.Targets, kinds *Kinds, editor *Editor, buffer Buffer) *Service {
	s := &Service{store: store, kinds: kinds, editor: editor, buffer: buffer}
	s.stored = newSharedReads(s.readStored)
	return s
}
