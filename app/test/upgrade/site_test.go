//go:build upgrade

package upgrade

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// site is a release's database with a few likes. It has three roles besides the administrator, for which {owner},
// {server} and {site} stand in SQL. The first owns likelock's schema, and has no default privileges.
type site struct {
	apptest.Stores
	db    *sqlx.DB
	roles *strings.Replacer
}

func newSite(t *testing.T, from version) site {
	suffix := "_" + strings.ToLower(rand.Text()) // Roles belong to the whole server.
	s := site{Stores: apptest.NewStores(t)}
	s.db = s.DB(t)
	s.roles = strings.NewReplacer("{owner}", "owner"+suffix, "{server}", "server"+suffix, "{site}", "site"+suffix)
	s.exec(`
		CREATE USER {owner}; CREATE USER {server}; CREATE USER {site};
		CREATE SCHEMA likelock AUTHORIZATION {owner}; CREATE SCHEMA forum AUTHORIZATION {site};
		GRANT USAGE ON SCHEMA likelock TO {server}, {site}`)
	run(t, from.binary(t), s.as("{owner}"), "migrate")
	s.exec(`
		INSERT INTO likelock.boards (id, like_count) VALUES ('15', 2);
		INSERT INTO likelock.comments (id, board_id, like_count) VALUES ('7', '15', 1);
		INSERT INTO likelock.board_likes (board_id, member_id) VALUES ('15', 'ann'), ('15', 'bob');
		INSERT INTO likelock.comment_likes (comment_id, member_id) VALUES ('7', 'ann')`)
	return s
}

func (s site) exec(statements string) { s.db.MustExec(s.roles.Replace(statements)) }

func (s site) as(role string) apptest.Stores {
	stores := s.Stores
	stores.DatabaseURL = strings.Replace(s.DatabaseURL, "likelock@", s.roles.Replace(role)+"@", 1)
	return stores
}

func value(t *testing.T, db *sqlx.DB, query string) (text string) {
	t.Helper()
	require.NoError(t, db.Get(&text, query))
	return text
}

func TestASitesViewsAndGrantsWorkAfterTheUpgrade(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s, current := newSite(t, from), apptest.Build(t)
		s.exec(`
			GRANT SELECT ON likelock.boards, likelock.comments TO {site} WITH GRANT OPTION;
			GRANT SELECT (board_id, liked_at) ON likelock.board_likes TO {site};
			GRANT SELECT (version) ON likelock.boards TO {site};
			ALTER DEFAULT PRIVILEGES FOR ROLE {owner} GRANT SELECT ON TABLES TO {server}`)
		reader := s.as("{site}").DB(t)
		reader.MustExec(s.roles.Replace(`
			CREATE VIEW forum."Top posts" WITH (security_barrier) AS
				SELECT id, like_count, (SELECT count(*) FROM likelock.board_likes WHERE board_id = boards.id) AS stored
				FROM likelock.boards WHERE id NOT LIKE '%$$%';
			CREATE VIEW forum.total AS SELECT sum(like_count + stored) FROM forum."Top posts";
			CREATE MATERIALIZED VIEW forum.cached AS TABLE forum.total;
			GRANT SELECT ON forum."Top posts" TO {owner}`))
		if from.format >= 2 {
			s.exec(`GRANT SELECT ON likelock.targets, likelock.reactions, likelock.reaction_counts TO {site}`)
			reader.MustExec(`CREATE VIEW forum.everything AS
				SELECT (SELECT count(*) FROM likelock.targets) + (SELECT count(*) FROM likelock.reactions) + sum(count)
				FROM likelock.reaction_counts`)
		}
		const views = `SELECT string_agg(ROW(relname, relowner, relacl, reloptions)::text, ' ' ORDER BY relname)
			FROM pg_class WHERE relnamespace = 'forum'::regnamespace`
		before := value(t, s.db, views)

		refused := command(t, current, s.as("{owner}"), "migrate")
		assert.Equal(t, 1, refused.Status)
		assert.Regexp(t, `view forum..?"Top posts.?" must be replaced`, refused.Stderr)
		run(t, current, s.Stores, "migrate")

		server := apptest.Serve(t, s.as("{owner}"))
		server.Like(board, "cy")
		assert.Equal(t, before, value(t, s.db, views))
		reader.MustExec(`REFRESH MATERIALIZED VIEW forum.cached`)
		assert.Equal(t, "6", value(t, reader, `TABLE forum.cached`))
		if from.format >= 2 {
			assert.Equal(t, "10", value(t, reader, `TABLE forum.everything`))
		}
		assert.Equal(t, "true", value(t, reader, `SELECT has_table_privilege('likelock.comments', 'SELECT WITH GRANT OPTION')`))
		for _, closed := range []string{"member_id FROM likelock.board_likes", "FROM likelock.comment_likes", "FROM likelock.stored_targets"} {
			_, err := reader.Exec(`SELECT ` + closed)
			require.ErrorContains(t, err, "permission denied", closed)
		}
		assert.Equal(t, "false", value(t, s.as("{server}").DB(t), `SELECT has_table_privilege('likelock.board_likes', 'SELECT')`),
			"default privileges open no relation that was closed")
		assert.Equal(t, s.roles.Replace("{owner}"), value(t, s.db,
			`SELECT string_agg(DISTINCT relowner::regrole::text, ' ') FROM pg_class WHERE relnamespace = 'likelock'::regnamespace`))
	})
}

func TestTheServersRoleNeedsNoNewGrant(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s, current := newSite(t, from), apptest.Build(t)
		s.exec(`
			ALTER DEFAULT PRIVILEGES FOR ROLE {owner} REVOKE ALL ON FUNCTIONS FROM PUBLIC;
			GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA likelock TO {server};
			GRANT SELECT ON ALL TABLES IN SCHEMA likelock TO {site}`)
		refused := command(t, current, s.as("{server}"), "migrate")
		assert.Equal(t, 1, refused.Status)
		assert.Contains(t, refused.Stderr, s.roles.Replace("belong to {owner}"))
		run(t, current, s.as("{owner}"), "migrate")

		server := apptest.Serve(t, s.as("{server}"))
		assert.Equal(t, 3, server.Like(board, "cy").LikeCount)
		server.Delete(server.Create(apptest.Board("new")))
		await(t, func(c *assert.CollectT) {
			assert.Equal(c, []item{{Kind: "board", ID: board.ID, Count: 3}}, targetRanking(server.Client, "window=1h"))
		})
		run(t, current, s.as("{server}"), "verify")
		assert.NotContains(t, server.Stop().Stderr, "permission denied")
		assert.Equal(t, "true false", value(t, s.as("{site}").DB(t), `
			SELECT bool_and(has_table_privilege(oid, 'SELECT')) || ' ' || bool_or(has_table_privilege(oid, 'INSERT'))
			FROM pg_class WHERE relnamespace = 'likelock'::regnamespace AND relkind IN ('r', 'v')`))
	})
}

// obstacles has what a site may have built, by the words that must name it.
var obstacles = map[string]string{
	"materialized view forum.cached": `CREATE MATERIALIZED VIEW forum.cached AS SELECT id FROM likelock.boards`,
	"constraint to_board on table forum.posts": `
		CREATE TABLE forum.posts (id text CONSTRAINT to_board REFERENCES likelock.boards)`,
	"constraint not_negative on table likelock.boards": `
		ALTER TABLE likelock.boards ADD CONSTRAINT not_negative CHECK (like_count >= 0)`,
	"index likelock.by_day": `CREATE INDEX by_day ON likelock.board_likes (liked_at)`,
	"trigger audit on table likelock.comments": `
		CREATE TRIGGER audit BEFORE UPDATE ON likelock.comments FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`,
	"policy own on table likelock.comment_likes": `CREATE POLICY own ON likelock.comment_likes USING (member_id = current_user)`,
	"likelock.board_likes has row security":      `ALTER TABLE likelock.board_likes ENABLE ROW LEVEL SECURITY`,
	"in publication warehouse":                   `CREATE PUBLICATION warehouse FOR TABLE likelock.comments`,
	"view forum.starred uses column version":     `CREATE VIEW forum.starred AS SELECT version FROM likelock.boards`,
	"view forum.grouped uses constraint boards_pkey": `
		CREATE VIEW forum.grouped AS SELECT id, like_count FROM likelock.boards GROUP BY id`,
	"view forum.gone uses table likelock.deletions": `CREATE VIEW forum.gone AS SELECT count(*) FROM likelock.deletions`,
	"column title of likelock.boards":               `ALTER TABLE likelock.boards ADD title text`,
	"function forum.best()": `
		CREATE FUNCTION forum.best() RETURNS SETOF likelock.boards LANGUAGE sql AS 'TABLE likelock.boards'`,
}

func TestWhatCannotBeCarriedOverStopsTheUpgradeByName(t *testing.T) {
	t.Parallel()
	s, current := newSite(t, format2), apptest.Build(t)
	for _, statement := range obstacles {
		s.exec(statement)
	}
	schema, rows := readSchema(t, s.Stores), readRows(t, s.Stores)

	dry, refused := command(t, current, s.Stores, "migrate", "--dry-run"), command(t, current, s.Stores, "migrate")
	assert.Equal(t, []int{1, 1}, []int{dry.Status, refused.Status})
	for name := range obstacles {
		assert.Contains(t, dry.Stdout, name)
		assert.Contains(t, refused.Stderr, name)
	}
	assert.Equal(t, len(obstacles), strings.Count(dry.Stdout, "\n  - "), dry.Stdout)
	assert.NotContains(t, refused.Stderr, "migrating")
	assert.Equal(t, schema, readSchema(t, s.Stores))
	assert.Equal(t, rows, readRows(t, s.Stores))
}

func TestADryRunChangesNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s, current := newSite(t, from), apptest.Build(t)
		s.exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
		schema, rows := readSchema(t, s.Stores), readRows(t, s.Stores)
		assert.Regexp(t, `(?s)copy the reactions.*up to \d+ MB.*publication everything.*Nothing stands in its way`,
			run(t, current, s.Stores, "migrate", "--dry-run"))
		assert.Equal(t, schema, readSchema(t, s.Stores))
		assert.Equal(t, rows, readRows(t, s.Stores))

		old := from.binary(t).Serve(t, s.Stores)
		beside := command(t, current, s.Stores, "migrate", "--dry-run")
		assert.Equal(t, 1, beside.Status)
		assert.Contains(t, beside.Stdout, "running on this database: 1;")
		require.Zero(t, old.Stop().Status)

		assert.Contains(t, command(t, current, s.Stores, "migrate").Stderr, "publication everything")
		assert.Equal(t, "The schema is up to date.\n", run(t, current, s.Stores, "migrate", "--dry-run"))
	})
}
