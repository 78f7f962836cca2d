package buffer

import (
	"context"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// Read takes each part that a lookup needs from the store that counts it. It
// never loads a target: one that Redis lacks has nothing pending.
func (b *Buffer) Read(ctx context.Context, lookups []model.Lookup, stored model.ReadFunc) ([]*model.Snapshot, error) {
	// Redis comes first. A copy that is not open cannot change, so if the row
	// has moved on from it by the second read, the row is the newer.
	copies, err := b.readCopies(ctx, lookups)
	if err != nil {
		return nil, err
	}
	var (
		found     = make([]*model.Snapshot, len(lookups))
		needRows  []model.Lookup
		positions []int
	)
	for i, lookup := range lookups {
		if copies[i] != nil && copies[i].Open && lookup.Needs&^b.Holds(lookup.Kind) == 0 {
			found[i] = &copies[i].Snapshot
		} else {
			needRows, positions = append(needRows, lookup), append(positions, i)
		}
	}
	if len(needRows) == 0 {
		return found, nil
	}

	rows, err := stored(ctx, needRows)
	if err != nil {
		return nil, err
	}
	for j, i := range positions {
		row, buffered := rows[j], copies[i]
		if row != nil && buffered != nil && (buffered.Open || buffered.Continues(row.Version, b.config.Mode.ValidFrom)) {
			row.Overlay(&buffered.Snapshot, b.Holds(row.Kind))
		}
		found[i] = row
	}
	return found, nil
}

// readCopies gives a copy for each lookup that needs something of Redis, and nil for the others.
func (b *Buffer) readCopies(ctx context.Context, lookups []model.Lookup) ([]*redisstore.Copy, error) {
	var (
		asked     []model.Lookup
		positions []int
	)
	for i, lookup := range lookups {
		if lookup.Needs&b.Holds(lookup.Kind) != 0 {
			asked, positions = append(asked, lookup), append(positions, i)
		}
	}
	read, err := b.redis.Read(ctx, asked)
	copies := make([]*redisstore.Copy, len(lookups))
	for j := range read {
		copies[positions[j]] = &read[j]
	}
	return copies, err
}
