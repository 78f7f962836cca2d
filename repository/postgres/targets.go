package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Targets is the tables of targets and their reactions.
type Targets struct {
	db    *pg.DB
	epoch int64
	// lists runs the queries for callers' pages. It may be a standby, so they must not write.
	lists pg.Querier
}

// NewTargets returns the store for a process that works in the given epoch of the mode.
// After a switch of mode, its reads and writes fail with ErrModeSwitched.
func NewTargets(db *pg.DB, epoch int64) *Targets {
	return &Targets{db: db, epoch: epoch, lists: db.Lists}
}

// ListingFrom returns a copy of the store that reads callers' pages from lists.
func (s *Targets) ListingFrom(lists pg.Querier) *Targets {
	return &Targets{db: s.db, epoch: s.epoch, lists: lists}
}

// Read answers each lookup from one snapshot, with nil for a target that does not exist. It also
// gives the revision of the kinds at that moment.
func (s *Targets) Read(ctx context.Context, lookups []model.Lookup) (found []*model.Snapshot, kinds int64, err error) {
	err = s.db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		found, kinds, err = lookUp(ctx, conn, s.epoch, lookups)
		return err
	})
	return found, kinds, err
}

// lookUp calls likelock.look_up. It reads each target once, however many lookups name it.
func lookUp(ctx context.Context, conn *sqlx.Conn, epoch int64, lookups []model.Lookup) ([]*model.Snapshot, int64, error) {
	var (
		targets = make([]model.Target, 0, len(lookups))
		slotOf  = make(map[model.Target]int, len(lookups))
		// firsts has the first lookup of each of targets, and askers the lookup of each of members.
		firsts, askers []int
		sources        = make([]int, len(lookups))
		slots          = make(pq.Int64Array, 0, len(lookups))
		members        = make(textArray, 0, len(lookups))
	)
	for i, lookup := range lookups {
		slot := slotOf[lookup.Target]
		if slot == 0 {
			targets, firsts = append(targets, lookup.Target), append(firsts, i)
			slot, slotOf[lookup.Target] = len(targets), len(targets)
		}
		sources[i] = firsts[slot-1]
		if lookup.Member != "" {
			slots, members, askers = append(slots, int64(slot)), append(members, lookup.Member), append(askers, i)
		}
	}
	var (
		kinds, ids  = columns(targets)
		revision    int64
		lines, mine string
	)
	query, args := pg.WithTimeLimit(conn, `
		SELECT kinds_revision, coalesce(lines, '') AS lines, coalesce(mine, '') AS mine FROM likelock.look_up($1, $2, $3, $4, $5)`,
		epoch, kinds, ids, slots, members)
	if err := conn.QueryRowContext(pg.Frequent(ctx), query, args...).Scan(&revision, &lines, &mine); err != nil {
		return nil, 0, err
	}

	rows, found := make([]model.Snapshot, len(lookups)), make([]*model.Snapshot, len(lookups))
	for i, source := range sources {
		if source != i {
			rows[i] = rows[source]
		} else if line := nextLine(&lines); line != "" {
			var err error
			if rows[i], err = parseLine(line); err != nil {
				return nil, 0, err
			}
		}
		if !rows[i].IsZero() {
			found[i] = &rows[i]
		}
	}
	for mine != "" {
		position, name, _ := strings.Cut(nextLine(&mine), " ")
		n, _ := strconv.Atoi(position) // It comes from an int.
		row := &rows[askers[n-1]]
		row.Mine = model.WithName(row.Mine, name, true)
	}
	return found, revision, nil
}

// Ping checks that PostgreSQL could take a like, and is still in this process's mode.
func (s *Targets) Ping(ctx context.Context) error {
	err := s.db.CheckDisk(ctx)
	if err == nil {
		err = s.db.Writes.TransactInline(ctx, s.trialWrite)
	}
	if err == nil || errors.Is(err, model.ErrModeSwitched) {
		return err
	}
	return model.Unavailable(err)
}

// trialWrite needs all that a like needs, and changes nothing. EXPLAIN checks
// privileges and takes the table locks, but fires no trigger. The row that comes
// and goes makes the COMMIT wait for the disk and for a synchronous standby.
func (s *Targets) trialWrite(ctx context.Context, conn *sqlx.Conn, begin string) error {
	_, err := conn.ExecContext(ctx, begin+fmt.Sprintf(`
		SELECT likelock.check_epoch(%d);
		EXPLAIN UPDATE likelock.stored_targets SET counts = counts WHERE false;
		EXPLAIN INSERT INTO likelock.stored_reactions (target) VALUES (0);
		EXPLAIN INSERT INTO likelock.ranking_queue (size) VALUES (0);
		DO $$ BEGIN
			IF (SELECT retention IS NOT NULL FROM likelock.feed) THEN
				EXECUTE 'EXPLAIN INSERT INTO likelock.changes (size) VALUES (0)';
			END IF;
		END $$;
		SELECT FROM likelock.revisions;
		INSERT INTO likelock.servers (id, seen_at, format) VALUES (%[2]s, '-infinity', %[3]d);
		DELETE FROM likelock.servers WHERE id = %[2]s`, s.epoch, pq.QuoteLiteral(rand.Text()), migrations.Format))
	return err
}

// Analyze tells the planner what the tables hold. Until autovacuum does so, it would
// plan for the tables as they were before an import.
func (s *Targets) Analyze(ctx context.Context) error {
	return s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `ANALYZE (SKIP_LOCKED) likelock.stored_targets, likelock.stored_reactions`)
		return err
	})
}
