package search

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/postgres"
)

// importWait is how long one step of an import waits for its turn among the flushes.
const importWait = time.Minute

// Importer loads totals that were counted elsewhere, beside running servers.
type Importer struct {
	db *postgres.Searches
}

// NewImporter returns an Importer that writes to db.
func NewImporter(db *postgres.Searches) Importer { return Importer{db: db} }

// Raise raises the totals of all time to counts, and returns how many were lower.
// The keywords come from ParseKeyword, and none is there twice.
func (i Importer) Raise(ctx context.Context, keywords []string, counts []int64) (raised int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, importWait)
	defer cancel()
	err = retryBusy(ctx, func(ctx context.Context) (err error) {
		raised, err = i.db.Raise(ctx, keywords, counts)
		return err
	})
	return raised, err
}

// Finish makes the servers rebuild their rankings from the new totals.
func (i Importer) Finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, importWait)
	defer cancel()
	return retryBusy(ctx, i.db.NewRevision)
}
