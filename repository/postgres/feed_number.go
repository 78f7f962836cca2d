package postgres

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// One transaction numbers up to numberRows rows, and stops after numberChanges changes.
const (
	numberRows    = 2000
	numberChanges = 50_000
)

// Number gives committed rows their places, and returns the new head. more says that
// it left some for another call. It fails with ErrBusy if another server is slow at the same work.
func (s *Feed) Number(ctx context.Context) (head Cursor, more bool, err error) {
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) (err error) {
		head, more, err = numberSome(ctx, conn)
		return err
	})
	return head, more, err
}

// numberSome takes the rows in the order of serial. Of two rows about one target, the earlier committed before the
// later drew its serial. So whenever the later is visible, the earlier is too, and comes first.
func numberSome(ctx context.Context, conn *sqlx.Conn) (head Cursor, more bool, err error) {
	if err := conn.GetContext(ctx, &head, pg.ByIndex+`;
		SELECT head AS position, head_checksum AS checksum FROM likelock.feed_bounds FOR UPDATE`); err != nil {
		return head, false, err
	}
	// This is a second statement so that it sees what the last holder of the lock has numbered.
	var rows []struct {
		Serial, Size int64
		At           time.Time
	}
	if err := conn.SelectContext(ctx, &rows, fmt.Sprintf(`
		SELECT serial, size, at FROM likelock.changes WHERE position = 0 ORDER BY serial LIMIT %d`, numberRows)); err != nil || len(rows) == 0 {
		return head, false, err
	}
	var serials, positions, checksums []int64
	more = len(rows) == numberRows
	end := head.Position + numberChanges
	for _, row := range rows {
		if head.Position >= end {
			more = true
			break
		}
		hash := fnv.New64a()
		fmt.Fprint(hash, head.Checksum, row.Serial, row.At.UnixMicro())
		head = Cursor{Position: head.Position + row.Size, Checksum: int64(hash.Sum64() >> checksumShift)}
		serials, positions, checksums = append(serials, row.Serial), append(positions, head.Position), append(checksums, head.Checksum)
	}
	// width_bucket finds a serial's index. A join would leave the planner a choice, and it expects no rows at position 0.
	// An owner is notified of a welcome reaction, unless the feed has told of that member, target and reaction before.
	// The row itself says which reactions are private, since one may have been deleted from its kind by now.
	_, err = conn.ExecContext(ctx, `
		WITH items AS MATERIALIZED (
			SELECT serial, n, digest, delta > 0 AND cause = 'member' AND owners ->> id <> member AND n = ANY (dated) IS NOT TRUE
				AND name = ANY (private) IS NOT TRUE
				AND (kind, name) NOT IN (SELECT kind, name FROM likelock.kind_reactions WHERE weight < 0) AS welcome
			FROM likelock.changes, likelock.digests(changes) WHERE position = 0 AND serial = ANY ($1::bigint[])
		), firsts AS MATERIALIZED (
			SELECT DISTINCT ON (digest) *, max(serial) OVER (PARTITION BY digest) AS last FROM items ORDER BY digest, serial, n
		), notices AS MATERIALIZED (
			SELECT jsonb_object_agg(serial, positions) AS by_serial FROM (
				SELECT serial, array_agg(n ORDER BY n)::text AS positions FROM firsts
				WHERE welcome AND (
					SELECT position > (SELECT start FROM likelock.feed_bounds) FROM likelock.change_digests WHERE digest = firsts.digest) IS NOT TRUE
				GROUP BY serial) AS each_row
		), remembered AS (
			INSERT INTO likelock.change_digests SELECT digest, ($2::bigint[])[width_bucket(last, $1)] FROM firsts
			ON CONFLICT (digest) DO UPDATE SET position = excluded.position
		), numbered AS (
			UPDATE likelock.changes
			SET position = ($2::bigint[])[width_bucket(serial, $1)], checksum = ($3::bigint[])[width_bucket(serial, $1)],
				notify = ((SELECT by_serial FROM notices) ->> serial::text)::int[]
			WHERE position = 0 AND serial = ANY ($1::bigint[]))
		UPDATE likelock.feed_bounds SET head = $4, head_checksum = $5`, serials, positions, checksums, head.Position, head.Checksum)
	return head, more, err
}
