package backup

import (
	"context"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// checkRules fails if the restored rows break a rule that no constraint enforces.
func checkRules(ctx context.Context, conn *sqlx.Conn) error {
	// Each query describes the rows that break one rule.
	for _, query := range []string{
		fmt.Sprintf(`SELECT 'it has over %[1]d kinds' FROM likelock.kinds HAVING count(*) > %[1]d`, model.MaxKinds),
		fmt.Sprintf(`SELECT 'the kind ' || kind || ' has over %[1]d reactions'
			FROM likelock.kind_reactions GROUP BY kind HAVING count(*) > %[1]d`, model.MaxReactions),
		`SELECT format('%s "%s" is a record of type target, and must be of type %1$s', kind, id)
			FROM likelock.other_targets WHERE kind IN ('board', 'comment')`,
		`SELECT format('a like of %s "%s" is a record of type reaction, and must be of type %1$s_like', kind, target_id)
			FROM likelock.other_reactions WHERE kind IN ('board', 'comment') AND reaction = 'like'`,
		`SELECT format('%s "%s" has the reaction %s, which its kind lacks', kind, target_id, reaction)
			FROM likelock.other_reactions AS given
			WHERE NOT EXISTS (SELECT FROM likelock.kind_reactions WHERE kind = given.kind AND name = given.reaction)`,
		`SELECT format('member "%s" has more than one reaction of the group %s on %s "%s"', member_id, group_name, kind, target_id)
			FROM likelock.other_reactions JOIN likelock.kind_reactions USING (kind) WHERE name = reaction AND group_name <> ''
			GROUP BY member_id, kind, target_id, group_name HAVING count(*) > 1`,
	} {
		// Without the CTE, the planner would count on an early match, and a sound backup has none.
		var faults []string
		if err := conn.SelectContext(ctx, &faults, `WITH faults AS MATERIALIZED (`+query+`) SELECT * FROM faults LIMIT 1`); err != nil {
			return err
		}
		if len(faults) > 0 {
			return fmt.Errorf("the backup is damaged: %s", faults[0])
		}
	}
	return nil
}

// recountAll is a repair of every target, in tables that are locked. It returns
// how many like counts were wrong, plus how many targets were missing.
func recountAll(ctx context.Context, conn *sqlx.Conn) (corrected int64, err error) {
	const (
		recountLikes = `
			INSERT INTO likelock.{kind}s (id, like_count)
			SELECT id, coalesce(likes, 0) FROM likelock.{kind}s
			FULL JOIN (SELECT {kind}_id AS id, count(*) AS likes FROM likelock.{kind}_likes GROUP BY 1) AS tally USING (id)
			WHERE like_count IS DISTINCT FROM coalesce(likes, 0)
			ON CONFLICT (id) DO UPDATE SET like_count = excluded.like_count`
		createMissing = `
			INSERT INTO likelock.{targets} ({key})
			SELECT {key} FROM (SELECT kind, id FROM likelock.target_labels UNION SELECT kind, target_id FROM likelock.other_reactions) AS named
			WHERE {of_kind} ON CONFLICT DO NOTHING`
		// A backup leaves these counts out, so setting one corrects nothing.
		countOthers = `
			INSERT INTO likelock.{targets} ({key}, counts)
			SELECT {key}, jsonb_object_agg(reaction, n) FROM (
				SELECT kind, target_id AS id, reaction, count(*) AS n FROM likelock.other_reactions WHERE {of_kind} GROUP BY 1, 2, 3) AS tally
			GROUP BY {key}
			ON CONFLICT ({key}) DO UPDATE SET counts = excluded.counts`
	)
	run := func(fill *strings.Replacer, corrections ...string) error {
		for _, statement := range corrections {
			n, err := pg.Exec(ctx, conn, fill.Replace(statement))
			if err != nil {
				return err
			}
			corrected += n
		}
		_, err := conn.ExecContext(ctx, fill.Replace(countOthers))
		return err
	}
	for _, kind := range model.BuiltInKinds() {
		name := string(kind)
		fill := strings.NewReplacer("{kind}", name, "{targets}", name+"s", "{key}", "id", "{of_kind}", "kind = '"+name+"'")
		if err := run(fill, recountLikes, createMissing); err != nil {
			return 0, err
		}
	}
	err = run(strings.NewReplacer("{targets}", "other_targets", "{key}", "kind, id", "{of_kind}", "kind NOT IN ('board', 'comment')"), createMissing)
	return corrected, err
}
