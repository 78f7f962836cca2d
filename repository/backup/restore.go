package backup

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/score"
)

// copyPage is how many rows one COPY of a restore takes, so that no size of
// backup meets the limit on a statement.
const copyPage = 200_000

// Restore fills an empty store with the rows of each of the version's Tables, all
// or nothing. Writers wait until it ends. Counts come from the reactions. It
// returns how many like counts differed from those in the rows, plus the targets that were missing.
func Restore(ctx context.Context, db *pg.DB, version int, rows func(Table) iter.Seq2[[]any, error]) (corrected int64, err error) {
	err = db.TransactLong(ctx, "ISOLATION LEVEL READ COMMITTED;SET LOCAL lock_timeout='10s'", func(ctx context.Context, conn *sqlx.Conn) error {
		// Look first under a weak lock, so that a store which is in use is refused without blocking its writers.
		if err := checkEmpty(ctx, conn, "ACCESS SHARE"); err != nil {
			return err
		}
		if err := checkEmpty(ctx, conn, "EXCLUSIVE"); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, score.Clear); err != nil {
			return err
		}
		for _, table := range Tables(version) {
			if err := copyIn(ctx, conn, table, rows(table)); err != nil {
				return err
			}
		}
		err := checkRules(ctx, conn)
		if err != nil {
			return err
		}
		if err := migrations.MergeSpellings(ctx, conn); err != nil {
			return err
		}
		if corrected, err = recountAll(ctx, conn); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, recordAll); err != nil {
			return err
		}
		// The new revisions make running servers read the blocklist, the kinds and the bans again.
		_, err = conn.ExecContext(ctx, `
			UPDATE likelock.search_revision SET revision = DEFAULT;
			UPDATE likelock.revisions SET kinds = DEFAULT, bans = greatest(clock_timestamp(), bans + '1 microsecond');`+score.RestartRebuild)
		return err
	})
	if refusal := pq.As(err); refusal != nil && (refusal.Code.Class() == "22" || refusal.Code.Class() == "23") { // data, integrity
		return 0, fmt.Errorf("the backup is damaged: %s. %s", refusal.Message, refusal.Detail)
	}
	return corrected, err
}

// recordAll puts every reaction in the change feed, if that is on. No other write is
// under way, since the tables are locked, so all that it queues for the scores is its own.
const recordAll = `
	SELECT pg_advisory_xact_lock_shared(likelock.feed_lock());
	SELECT count(recorded) FROM (
		SELECT likelock.record_changes(kind, 'import', array_agg(id ORDER BY n), array_agg(member_id ORDER BY n), array_agg(name ORDER BY n),
			array_agg(1), array_agg(at ORDER BY n), array_agg(count ORDER BY n)) AS recorded
		FROM (
			SELECT *, row_number() OVER (ORDER BY kind, id, name, at, member_id) AS n,
				row_number() OVER (PARTITION BY kind, id, name ORDER BY at, member_id) AS count
			FROM (
				SELECT kind, target_id AS id, reaction AS name, member_id, reacted_at AS at FROM likelock.other_reactions
				UNION ALL SELECT 'board', board_id, 'like', member_id, liked_at FROM likelock.board_likes
				UNION ALL SELECT 'comment', comment_id, 'like', member_id, liked_at FROM likelock.comment_likes) AS reactions
			WHERE (SELECT retention IS NOT NULL FROM likelock.feed)) AS numbered
		GROUP BY kind, n / 1000 ORDER BY kind, n / 1000) AS parts;
	DELETE FROM likelock.score_queue`

// checkEmpty locks each table in mode, and fails if one has a row that a backup would hold.
func checkEmpty(ctx context.Context, conn *sqlx.Conn, mode string) error {
	for _, table := range Tables(Version) {
		if table.Statistic {
			continue
		}
		var used bool
		if err := conn.GetContext(ctx, &used, fmt.Sprintf(
			`LOCK likelock.%s IN %s MODE; SELECT EXISTS (SELECT %s)`, table.name, mode, table.source())); err != nil {
			return err
		}
		if used {
			return fmt.Errorf("a backup needs an empty store, and likelock.%s is not empty; restore into a new database", table.name)
		}
	}
	return nil
}

func copyIn(ctx context.Context, conn *sqlx.Conn, table Table, rows iter.Seq2[[]any, error]) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	for more := true; more; {
		statement, err := conn.PrepareContext(ctx, fmt.Sprintf(`COPY likelock.%s (%s) FROM STDIN`, table.name, table.columnList()))
		if err != nil {
			return err
		}
		for n := 0; n < copyPage && err == nil; n++ {
			var row []any
			if row, err, more = next(); err != nil || !more {
				break
			}
			_, err = statement.ExecContext(ctx, row...)
		}
		if err == nil {
			_, err = statement.ExecContext(ctx) // Without values, it ends the COPY.
		}
		if err := errors.Join(err, statement.Close()); err != nil {
			return err
		}
	}
	_, err := conn.ExecContext(ctx, `ANALYZE likelock.`+table.name)
	return err
}
