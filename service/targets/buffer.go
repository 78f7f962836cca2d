package targets

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// Buffer is all that the rest of likelock sees of buffered mode, in which Redis counts some parts of
// some targets, and PostgreSQL gets those later. Package buffer implements it.
type Buffer interface {
	// Holds is the parts of a kind's targets that are counted in Redis.
	Holds(model.Kind) model.Parts
	// Read answers lookups, with stored for all that Redis does not have.
	Read(ctx context.Context, lookups []model.Lookup, stored model.ReadFunc) ([]*model.Snapshot, error)
	// Write and WriteSlow apply batches that change only what the buffer holds. See write.Store.
	Write(context.Context, *model.Batch) error
	WriteSlow(context.Context, *model.Batch) error
	// Unflushed flushes, and then lists the member's reactions that PostgreSQL may still lack.
	Unflushed(ctx context.Context, member string) ([]model.Given, error)
	// NewClaims returns what keeps Redis in step with one edit.
	NewClaims() Claims
}

// Claims keeps the copies of targets in Redis in step with one edit.
type Claims interface {
	// Claim stops writes to the copies of rows, which tx has locked. It saves what the copies
	// have pending, and brings rows up to date with that.
	Claim(ctx context.Context, tx *postgres.Tx, rows []*model.Snapshot) error
	// CheckUnclaimed fails with ErrBusy if a copy of one of rows, which are locked, is being loaded.
	CheckUnclaimed(ctx context.Context, rows []*model.Snapshot) error
	// Keep has Release update the claimed copies with the changes that the edit has written, instead of dropping them.
	Keep(ctx context.Context, tx *postgres.Tx, changes []*model.Change) error
	// Release ends the claims. After a commit it drops the copies that it does not keep, since they are out of
	// date. It returns how long to leave the kept ones to their writers.
	Release(ctx context.Context, committed bool) (pause time.Duration)
}

// NoBuffer is the Buffer, and the Claims, of durable mode. It holds nothing.
type NoBuffer struct{}

var errNoBuffer = errors.New("nothing is buffered in durable mode")

//revive:disable:exported The interfaces describe these methods.

func (NoBuffer) Holds(model.Kind) model.Parts { return 0 }
func (NoBuffer) Read(ctx context.Context, lookups []model.Lookup, stored model.ReadFunc) ([]*model.Snapshot, error) {
	return stored(ctx, lookups)
}
func (NoBuffer) Write(context.Context, *model.Batch) error                    { return errNoBuffer }
func (NoBuffer) WriteSlow(context.Context, *model.Batch) error                { return errNoBuffer }
func (NoBuffer) Unflushed(context.Context, string) ([]model.Given, error)     { return nil, nil }
func (NoBuffer) NewClaims() Claims                                            { return NoBuffer{} }
func (NoBuffer) Claim(context.Context, *postgres.Tx, []*model.Snapshot) error { return nil }
func (NoBuffer) CheckUnclaimed(context.Context, []*model.Snapshot) error      { return nil }
func (NoBuffer) Keep(context.Context, *postgres.Tx, []*model.Change) error    { return nil }
func (NoBuffer) Release(context.Context, bool) time.Duration                  { return 0 }
