package postgres

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// restorePage is how many records one statement of a restore takes.
const restorePage = 20_000

// Restore fills an empty store with the records of each of RecordTypes, all or nothing. A record is the text of
// each field, which is empty for null. Writers wait until it ends. Counts come from the reactions. It returns how
// many like counts differed from those in the records, plus the targets that were missing.
// The database becomes that of site, unless that is empty.
func Restore(ctx context.Context, db *pg.DB, site string, records func(RecordType) iter.Seq2[[]string, error]) (corrected int64, err error) {
	err = db.TransactLong(ctx, "ISOLATION LEVEL READ COMMITTED;SET LOCAL lock_timeout='10s'", func(ctx context.Context, conn *sqlx.Conn) error {
		r := &restore{conn: conn}
		// Look first without a lock, so that a store which is in use is refused without blocking its writers.
		steps := []func(context.Context) error{r.checkEmpty, r.lock, r.checkEmpty}
		for _, t := range RecordTypes() {
			steps = append(steps, func(ctx context.Context) error { return r.load(ctx, t, records(t)) })
		}
		mergeSpellings := func(ctx context.Context) error { return migrations.MergeSpellings(ctx, conn) }
		setSite := func(ctx context.Context) error {
			_, err := conn.ExecContext(ctx, `UPDATE likelock.site SET id = $1 WHERE $1 NOT IN ('', id)`, site)
			return err
		}
		steps = append(steps, r.checkRules, mergeSpellings, setSite, r.finish)
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		corrected = r.corrected
		return nil
	})
	if refusal := pq.As(err); refusal != nil && slices.Contains([]string{"21", "22", "23"}, string(refusal.Code.Class())) { // a repeat, data, integrity
		return 0, fmt.Errorf("the backup is damaged: %s. %s", refusal.Message, refusal.Detail)
	}
	return corrected, err
}

// restoredTables is the tables that a store must have to itself while it is restored.
const restoredTables = `likelock.kinds, likelock.kind_reactions, likelock.stored_targets, likelock.stored_reactions, likelock.bans,
	likelock.voids, likelock.voided_reactions,
	likelock.searches, likelock.search_buckets, likelock.search_blocklist, likelock.search_blocked_words, likelock.search_member_counts`

type restore struct {
	conn      *sqlx.Conn
	corrected int64
}

func (r *restore) lock(ctx context.Context) error {
	// The tables are empty and about to be large, so the planner must not go by their size.
	_, err := r.conn.ExecContext(ctx, `LOCK `+restoredTables+` IN EXCLUSIVE MODE;`+pg.ByIndex)
	return err
}

func (r *restore) checkEmpty(ctx context.Context) error {
	for _, t := range RecordTypes() {
		var used bool
		if err := r.conn.GetContext(ctx, &used, fmt.Sprintf(`SELECT %t AND EXISTS (%s)`, !t.incidental, t.dump)); err != nil {
			return err
		}
		if used {
			return fmt.Errorf("a backup needs an empty store, and this one is not empty: it has a %s; restore into a new database", t.Name)
		}
	}
	return nil
}

// load stores the records of one type, a page at a time.
func (r *restore) load(ctx context.Context, t RecordType, records iter.Seq2[[]string, error]) error {
	page := make([]pq.StringArray, len(t.Fields))
	for record, err := range records {
		if err != nil {
			return err
		}
		for i, value := range record {
			page[i] = append(page[i], value)
		}
		if len(page[0]) == restorePage {
			if err := r.store(ctx, t, page); err != nil {
				return err
			}
			clear(page)
		}
	}
	return r.store(ctx, t, page)
}

func (r *restore) store(ctx context.Context, t RecordType, page []pq.StringArray) error {
	if len(page[0]) == 0 {
		return nil
	}
	args := make([]any, len(page))
	for i := range page {
		args[i] = page[i]
	}
	if t.fault != "" {
		if err := r.refuse(ctx, t.withRecord()+t.fault, args...); err != nil {
			return err
		}
	}
	if t.target != "" {
		missing, err := pg.Exec(ctx, r.conn, t.withRecord()+`
			INSERT INTO likelock.stored_targets (key, shard, kind, id)
			SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id FROM (SELECT DISTINCT `+t.target+` FROM record) AS named(kind, id)
			WHERE (SELECT true FROM likelock.find(kind, id)) IS NULL`, args...)
		if err != nil {
			return err
		}
		r.corrected += missing
	}
	_, err := r.conn.ExecContext(ctx, t.withRecord()+t.restore, args...)
	return err
}

// refuse fails if query describes a fault.
func (r *restore) refuse(ctx context.Context, query string, args ...any) error {
	// Without the CTE, the planner would count on an early match, and a sound backup has none.
	var faults []string
	err := r.conn.SelectContext(ctx, &faults, `WITH faults AS MATERIALIZED (`+query+`) SELECT * FROM faults LIMIT 1`, args...)
	if err == nil && len(faults) > 0 {
		return fmt.Errorf("the backup is damaged: %s", faults[0])
	}
	return err
}

// chains has a row for each target that has a parent, and each target above it. The depth of the parent is 2.
const chains = `
	WITH RECURSIVE chains AS (
		SELECT key, kind, id, 1 AS depth, own_state, parent_kind, parent_id FROM likelock.stored_targets WHERE parent_id IS NOT NULL
		UNION ALL
		SELECT below.key, below.kind, below.id, depth + 1, above.own_state, above.parent_kind, above.parent_id FROM chains AS below
		LEFT JOIN likelock.stored_targets AS above ON above.kind = below.parent_kind AND above.id = below.parent_id
		WHERE below.parent_id IS NOT NULL AND depth <= $1) `

// checkRules fails if the restored rows break a rule that no constraint enforces.
func (r *restore) checkRules(ctx context.Context) error {
	if _, err := r.conn.ExecContext(ctx, `ANALYZE `+restoredTables+`; SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on`); err != nil {
		return err
	}
	for _, rule := range []struct {
		query string
		args  []any
	}{
		{`SELECT format('it has over %s kinds', $1::int) FROM likelock.kinds HAVING count(*) > $1`, []any{model.MaxKinds}},
		{`SELECT format('the kind %s has over %s reactions', kind, $1::int) FROM likelock.kind_reactions GROUP BY kind
			HAVING count(*) FILTER (WHERE NOT retired) > $1 OR count(*) > $2`, []any{model.MaxReactions, model.MaxWithRetired}},
		{chains + `SELECT format('%s "%s" has a parent that is missing, or is in a chain of over %s targets', kind, id, $1::int)
			FROM chains WHERE own_state IS NULL OR depth > $1`, []any{model.MaxChain}},
		{`SELECT format('%s "%s" has the reaction %s, which its kind lacks', kind, target_id, reaction) FROM (
				SELECT kind, target_id, reaction FROM likelock.reactions
				UNION ALL SELECT kind, id, reaction FROM likelock.voided_reactions JOIN likelock.stored_targets ON key = target) AS given
			WHERE NOT likelock.is_emoji(reaction) AND NOT EXISTS (SELECT FROM likelock.kind_reactions WHERE kind = given.kind AND name = given.reaction)`, nil},
		{`SELECT format('member "%s" has more than one reaction of the group %s on %s "%s"', member_id, group_name, kind, target_id)
			FROM likelock.reactions JOIN likelock.kind_reactions USING (kind) WHERE name = reaction AND group_name <> ''
			GROUP BY member_id, kind, target_id, group_name HAVING count(*) > 1`, nil},
	} {
		if err := r.refuse(ctx, rule.query, rule.args...); err != nil {
			return err
		}
	}
	return nil
}

// finish works out what follows from the records, and tells running servers and the change feed.
func (r *restore) finish(ctx context.Context) error {
	if _, err := r.conn.ExecContext(ctx, chains+`
		UPDATE likelock.stored_targets AS own SET state = strictest.state FROM (
			SELECT key, CASE WHEN bool_or(own_state = 'hidden') THEN 'hidden' ELSE 'locked' END AS state
			FROM chains WHERE own_state <> 'open' GROUP BY key) AS strictest
		WHERE own.key = strictest.key AND own.state <> strictest.state`, model.MaxChain); err != nil {
		return err
	}
	// A backup has only the like counts of boards and comments, so setting any other count corrects nothing.
	var corrected int64
	if err := r.conn.GetContext(ctx, &corrected, `
		WITH wrong AS MATERIALIZED (
			SELECT key, kind, counts AS stated, coalesce(actual, '{}') AS actual FROM likelock.stored_targets LEFT JOIN (
				SELECT target, jsonb_object_agg(reaction, n) AS actual
				FROM (SELECT target, reaction, count(*) AS n FROM likelock.stored_reactions GROUP BY 1, 2) AS tally GROUP BY 1
			) AS tallies ON target = key WHERE counts <> coalesce(actual, '{}')
		), recounted AS (
			UPDATE likelock.stored_targets AS own SET counts = actual FROM wrong WHERE own.key = wrong.key
		)
		SELECT count(*) FROM wrong WHERE kind IN ('board', 'comment') AND stated -> 'like' IS DISTINCT FROM actual -> 'like'`); err != nil {
		return err
	}
	r.corrected += corrected

	// The new revisions make running servers read the blocklist, the kinds and the bans again.
	_, err := r.conn.ExecContext(ctx, `
		SELECT pg_advisory_xact_lock_shared(likelock.feed_lock());
		INSERT INTO likelock.changes (size, kind, cause, private, owners, ids, members, names, deltas, times, counts)
		SELECT count(*), kind, 'import', ARRAY(SELECT name FROM likelock.kind_reactions WHERE kind = numbered.kind AND private),
			jsonb_object_agg(id, owner) FILTER (WHERE owner IS NOT NULL), array_agg(id ORDER BY n), array_agg(member_id ORDER BY n),
			array_agg(reaction ORDER BY n), array_agg(1), array_agg(reacted_at ORDER BY n), array_agg(count ORDER BY n)
		FROM (
			SELECT own.kind, id, owner, reaction, member_id, reacted_at,
				row_number() OVER (ORDER BY key, reaction, reacted_at, member_id) AS n,
				row_number() OVER (PARTITION BY key, reaction ORDER BY reacted_at, member_id) AS count
			FROM likelock.stored_targets AS own JOIN likelock.stored_reactions ON target = key
			WHERE (SELECT retention IS NOT NULL FROM likelock.feed)) AS numbered
		GROUP BY kind, n / 1000 ORDER BY min(n);

		UPDATE likelock.search_revision SET revision = DEFAULT;
		UPDATE likelock.revisions
		SET kinds = DEFAULT, bans = greatest(clock_timestamp(), bans + '1 microsecond'), ban_count = (SELECT count(*) FROM likelock.bans);
		UPDATE likelock.ranking_turn SET rebuilt_to = 0`)
	return err
}
