//go:build slow

package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// published has a column of each relation that a site may read.
var published = map[string]string{
	"targets": "id", "reaction_counts": "target_id", "reactions": "target_id",
	"boards": "id", "comments": "id", "board_likes": "board_id", "comment_likes": "comment_id",
}

func TestThePublishedViewsShowNoDeletedTarget(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores), stores.DB(t)
	for _, id := range []string{"deleted", "kept"} {
		board := server.Create(apptest.Board(id))
		server.Like(board, "ann")
		server.Like(server.CreateOn(board, apptest.Comment(id)), "ann")
	}
	// This keeps the sweep from removing the likes.
	holder := db.MustBegin()
	defer func() { assert.NoError(t, holder.Rollback()) }()
	holder.MustExec(`SELECT FROM likelock.stored_reactions FOR UPDATE`)

	server.Delete(apptest.Board("deleted"))
	for view, column := range published {
		var ids []string
		require.NoError(t, db.Select(&ids, `SELECT DISTINCT `+column+` FROM likelock.`+view))
		assert.Equal(t, []string{"kept"}, ids, view)
	}
}

func TestThePublishedViewsCannotBeWritten(t *testing.T) {
	t.Parallel()
	db := apptest.NewStores(t).DB(t)
	for view, column := range published {
		for _, statement := range []string{
			`INSERT INTO likelock.` + view + ` (` + column + `) VALUES ('1')`,
			`UPDATE likelock.` + view + ` SET ` + column + ` = '1'`,
			`DELETE FROM likelock.` + view,
		} {
			_, err := db.Exec(statement)
			assert.Regexp(t, `cannot (insert into|update|delete from) view`, err, statement)
		}
	}
}

// A table without one takes no UPDATE or DELETE once it is in a publication.
func TestEveryTableHasAReplicaIdentity(t *testing.T) {
	t.Parallel()
	var tables []struct {
		Name       string
		Identified bool
	}
	require.NoError(t, apptest.NewStores(t).DB(t).Select(&tables, `
		SELECT relname AS name, relreplident = 'f' OR pg_get_replica_identity_index(oid) IS NOT NULL AS identified
		FROM pg_class WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'r'`))
	require.NotEmpty(t, tables)
	for _, table := range tables {
		assert.True(t, table.Identified, table.Name)
	}
}
