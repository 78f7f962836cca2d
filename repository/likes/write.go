package likes

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// batch is one call of the SQL function likelock.write_boards or write_comments,
// which migrations/0003_batches.sql defines.
type batch struct {
	kind model.Kind
	// version, unless 0, goes to every target.
	epoch, version int64
	changes        []*model.Change
}

// Write commits changes to different targets in one transaction of two round
// trips. It never waits for a row: a target that is held gets ErrBusy, one
// that does not exist ErrMissing, and the rest are applied.
func (s *Store) Write(ctx context.Context, kind model.Kind, changes []*model.Change) {
	err := s.db.Writes.TransactInline(ctx, func(ctx context.Context, conn *sqlx.Conn, begin string) error {
		return batch{kind: kind, epoch: s.epoch, changes: changes}.write(ctx, conn, begin)
	})
	if err != nil {
		model.Fail(changes, err)
	}
}

// WriteSlow is Write after creating the targets that ask for it, which may wait
// briefly for someone else's uncommitted insert. A lone target also waits for its row.
func (s *Store) WriteSlow(ctx context.Context, kind model.Kind, changes []*model.Change) {
	ids, creatable := model.IDs(changes)
	err := s.transact(ctx, s.db.Writes, func(ctx context.Context, tx *Tx) error {
		if _, err := tx.Create(ctx, kind, creatable); err != nil {
			return err
		}
		if len(ids) == 1 {
			if _, err := tx.Lock(ctx, kind, ids, Wait); err != nil {
				return err
			}
		}
		return tx.Write(ctx, kind, changes, 0)
	})
	if err != nil {
		model.Fail(changes, err)
	}
}

// Write applies changes as part of the transaction. It also gives their targets
// version, unless that is 0.
func (tx *Tx) Write(ctx context.Context, kind model.Kind, changes []*model.Change, version int64) error {
	return batch{kind: kind, epoch: tx.epoch, version: version, changes: changes}.write(ctx, tx.conn, "")
}

func (b batch) write(ctx context.Context, conn *sqlx.Conn, begin string) error {
	var (
		outcomes, likes, views pq.Int64Array
		parents                pq.StringArray
		liked                  pq.BoolArray
	)
	query, err := b.query(begin)
	if err != nil {
		return err
	}
	if err := conn.QueryRowContext(ctx, query).Scan(&outcomes, &likes, &views, &parents, &liked); err != nil {
		return err
	}
	for i, change := range b.changes {
		change.Before = model.State{ID: change.ID, Likes: likes[i], Views: views[i], Parent: parents[i]}
		for j := range change.Members {
			change.Members[j].Liked = liked[j]
		}
		liked = liked[len(change.Members):]
		change.Err = [...]error{nil, model.ErrBusy, model.ErrMissing}[outcomes[i]]
	}
	return nil
}

// query spells out the call with quoted literals. Only a query without
// parameters can share its round trip with the BEGIN in begin.
func (b batch) query(begin string) (string, error) {
	changes, total := b.changes, 0
	for _, change := range changes {
		total += len(change.Members)
	}
	var (
		ids     = make(pq.StringArray, len(changes))
		views   = make(pq.Int64Array, len(changes))
		slots   = make(pq.Int64Array, 0, total)
		members = make(pq.StringArray, 0, total)
		effects = make(pq.Int64Array, 0, total)
		times   = pq.StringArray{}
	)
	for i, change := range changes {
		ids[i], views[i] = change.ID, change.Views
		for _, member := range change.Members {
			slots = append(slots, int64(i+1))
			members = append(members, member.ID)
			effects = append(effects, int64(member.Effect))
			if !member.At.IsZero() {
				times = append(times, member.At.UTC().Format(time.RFC3339Nano))
			}
		}
	}
	if len(times) != 0 && len(times) != total {
		return "", fmt.Errorf("write %ss: %d of %d members have a time", b.kind, len(times), total)
	}

	var query strings.Builder
	fmt.Fprintf(&query, "%sSELECT * FROM likelock.write_%ss(%d,%d", begin, b.kind, b.epoch, b.version)
	for _, array := range []driver.Valuer{ids, views, slots, members, effects, times} {
		value, err := array.Value()
		if err != nil {
			return "", err
		}
		text, _ := value.(string) // So it is for every array that is not nil.
		query.WriteByte(',')
		query.WriteString(pq.QuoteLiteral(text))
	}
	query.WriteByte(')')
	return query.String(), nil
}
