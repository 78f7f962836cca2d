package postgres

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestThePartitionScriptKeepsEveryLikeAndARunningServerGoesOn(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../../../../docs/deploy/partition.sql")
	require.NoError(t, err)
	stores := apptest.NewStores(t)
	require.Zero(t, stores.Command(t, "migrate").Status)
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
	db.MustExec(`GRANT SELECT ON likelock.board_likes TO PUBLIC; CREATE VIEW theirs AS SELECT * FROM likelock.reactions`)

	for table, column := range map[string]string{"board_likes": "board_id", "comment_likes": "comment_id", "other_reactions": "target_id"} {
		const indexes = `SELECT string_agg(replace(indexdef, ' ONLY', ''), ';' ORDER BY indexname) FROM pg_indexes WHERE tablename = $1`
		before := one(indexes, table)
		adapted := strings.NewReplacer("'board_likes'", "'"+table+"'", "'board_id'", "'"+column+"'").Replace(string(script))
		db.MustExec(adapted)
		assert.Equal(t, before, one(indexes, table))
		assert.Equal(t, "true", one(`SELECT count(DISTINCT tableoid) > 4 FROM likelock.`+table))
		_, err := db.Exec(adapted)
		require.ErrorContains(t, err, "partitioned already")
	}
	assert.Equal(t, "true", one(`SELECT has_table_privilege('public', 'likelock.board_likes', 'SELECT')`))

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
