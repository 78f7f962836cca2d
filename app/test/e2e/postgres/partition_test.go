//go:build slow

package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// describeTables gives the indexes, constraints and grants of all but partitions.
const describeTables = `
	SELECT string_agg(line, E'\n' ORDER BY line) FROM pg_class, LATERAL (
		SELECT replace(pg_get_indexdef(indexrelid), ' ONLY', '') FROM pg_index WHERE indrelid = pg_class.oid
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = pg_class.oid AND contype <> 'n'
		UNION ALL SELECT relname || aclexplode(coalesce(relacl, acldefault('r', relowner)))::text
		UNION ALL SELECT relname || attname || attacl::text FROM pg_attribute WHERE attrelid = pg_class.oid) AS described(line)
	WHERE relnamespace = 'likelock'::regnamespace AND NOT relispartition AND relkind IN ('r', 'p', 'v')`

func TestThePartitionScriptKeepsEveryLikeAndARunningServerGoesOn(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores, "--auto-create"), stores.DB(t)
	server.Do("PUT", "/api/v1/kinds/photo", nil).Expect(201)
	const targets = 20
	send := func(action, member string) {
		var writes []map[string]string
		for _, kind := range []string{"board", "comment", "photo"} {
			for id := range targets {
				writes = append(writes, map[string]string{"action": action, "target": fmt.Sprint(kind, ":", id), "member_id": member})
			}
		}
		reply := server.Do("POST", "/api/v1/batch", map[string]any{"writes": writes}).Expect(200)
		require.Equal(t, len(writes), strings.Count(string(reply.Body), `"changed":true`), reply)
	}
	one := func(query string, args ...any) (value string) {
		require.NoError(t, db.Get(&value, query, args...))
		return value
	}
	send("react", "ann")
	send("react", "bob")
	db.MustExec(`
		GRANT SELECT ON likelock.stored_reactions, likelock.reactions TO PUBLIC;
		GRANT SELECT (kind, id) ON likelock.stored_targets TO pg_monitor WITH GRANT OPTION;
		ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO PUBLIC;
		ALTER TABLE likelock.stored_targets ADD CONSTRAINT short CHECK (length(id) < 100);
		CREATE VIEW theirs AS SELECT * FROM likelock.reactions;
		CREATE VIEW private WITH (security_barrier) AS SELECT id FROM likelock.stored_targets`)
	before := one(describeTables)

	require.NoError(t, apptest.Partition(t.Context(), db.DB))
	assert.Equal(t, before, one(describeTables))
	for _, table := range []string{"stored_targets", "stored_reactions"} {
		assert.Equal(t, "true", one(`SELECT count(DISTINCT tableoid) > 4 FROM likelock.`+table))
	}
	assert.Equal(t, "{fillfactor=70} false", one(`
		SELECT reloptions::text || ' ' || has_table_privilege('public', oid, 'DELETE') FROM pg_class WHERE relname = 'stored_targets_0'`))
	assert.Equal(t, "{security_barrier=true}", one(`SELECT reloptions FROM pg_class WHERE relname = 'private'`))
	require.ErrorContains(t, apptest.Partition(t.Context(), db.DB), "partitioned already")

	send("unreact", "ann")
	send("react", "cy")
	assert.Len(t, apptest.ReadAll[any](server.Client, "/api/v1/members/bob/reactions?limit=7"), 3*targets)
	assert.Len(t, apptest.ReadAll[any](server.Client, "/api/v1/boards/3/likes"), 2)
	server.Do("DELETE", "/api/v1/members/bob", nil).Expect(204)
	server.Delete(apptest.Board("3"))
	assert.Equal(t, fmt.Sprint("cy ", 3*targets-1), one(`SELECT string_agg(DISTINCT member_id, ',') || ' ' || count(*) FROM theirs`))
	for _, command := range []string{"migrate", "verify"} {
		result := stores.Command(t, command)
		assert.Zero(t, result.Status, result)
	}
}

func TestThePartitionScriptDropsNothingOfTheSites(t *testing.T) {
	t.Parallel()
	db := apptest.NewStores(t).DB(t)
	db.MustExec(`CREATE MATERIALIZED VIEW cached AS SELECT id FROM likelock.stored_targets`)
	require.ErrorContains(t, apptest.Partition(t.Context(), db.DB), "other objects depend on it")

	db.MustExec(`
		ALTER TABLE likelock.stored_reactions ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON likelock.stored_reactions USING (member_id = current_user);
		CREATE TRIGGER audit BEFORE UPDATE ON likelock.stored_targets FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		CREATE PUBLICATION named FOR TABLE likelock.rankings;
		CREATE PUBLICATION everything FOR ALL TABLES`)
	err := apptest.Partition(t.Context(), db.DB)
	for _, name := range []string{"row security", "policy own", "trigger audit", "publication named", "publication everything"} {
		require.ErrorContains(t, err, name)
	}
	var partitioned int
	require.NoError(t, db.Get(&partitioned, `SELECT count(*) FROM pg_partitioned_table`))
	assert.Zero(t, partitioned)
}
