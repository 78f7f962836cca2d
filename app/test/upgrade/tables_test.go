//go:build upgrade

package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestPartitionedLikesComeOverWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		stores := apptest.NewStores(t)
		old := fill(t, from, stores, "durable")
		want := readContents(t, from, old.Client, stores)
		require.Zero(t, old.Stop().Status)

		script, err := os.ReadFile(filepath.Join(format2.source(t), "docs/deploy/partition.sql"))
		require.NoError(t, err)
		tables := [][2]string{{"board_likes", "board_id"}, {"comment_likes", "comment_id"}, {"other_reactions", "target_id"}}
		for _, table := range tables[:from.format+1] {
			adapt := strings.NewReplacer("'board_likes'", "'"+table[0]+"'", "'board_id'", "'"+table[1]+"'")
			stores.DB(t).MustExec(adapt.Replace(string(script)))
		}

		current := apptest.Serve(t, stores, serveFlags("durable", "1s")...)
		assert.Contains(t, current.Stderr(), "likelock.board_likes is partitioned")
		awaitContents(t, want, from, current.Client, stores)
		run(t, apptest.Build(t), stores, "verify")
	})
}

func TestRankingsThatWereUnderWayAreFinished(t *testing.T) {
	t.Parallel()
	for name, rebuild := range map[string]string{"queued": `NULL`, "rebuilding": `'board'`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, format2)
			// Board 15 has one like in the rankings and one in the queue. Board 16 was deleted with 9 likes, of which
			// one is in the queue, and is back with one. Board 17 is gone.
			s.exec(`
				UPDATE likelock.score_rebuild SET kind = ` + rebuild + `, id = '15';
				INSERT INTO likelock.boards (id, like_count, view_count) VALUES ('16', 1, 4);
				INSERT INTO likelock.board_likes VALUES ('16', 'cy');
				INSERT INTO likelock.scores VALUES
					(0, 0, 0, 0, 1, 'board', '15', 'like'), (0, 0, 0, 0, 8, 'board', '16', 'like'), (0, 0, 0, 0, 5, 'board', '17', 'like');
				UPDATE likelock.board_likes SET liked_at = '2020-01-01' WHERE member_id = 'ann';
				SELECT likelock.record_changes('board', 'member', '{15,16}', '{bob,di}', NULL, '{1,1}', ARRAY[now(), now()], '{2,9}');
				SELECT likelock.record_changes('board', 'member', '{16,17}', NULL, NULL, NULL, NULL, NULL);
				SELECT likelock.record_changes('board', 'member', '{16}', '{cy}', NULL, '{1}', ARRAY[now()], '{1}');
				SELECT likelock.record_views('board', '{16}', '{4}', now())`)

			server := apptest.Serve(t, s.Stores)
			await(t, func(c *assert.CollectT) {
				assert.Equal(c, "true", value(t, s.db,
					`SELECT rebuilt_to IS NULL AND NOT EXISTS (TABLE likelock.ranking_queue) FROM likelock.ranking_turn`))
				for query, want := range map[string][]item{
					"window=all":          {{Kind: "board", ID: "15", Count: 2}, {Kind: "board", ID: "16", Count: 1}},
					"window=24h":          {{Kind: "board", ID: "15", Count: 1}, {Kind: "board", ID: "16", Count: 1}},
					"window=24h&by=views": {{Kind: "board", ID: "16", Count: 4}},
				} {
					assert.Equal(c, want, targetRanking(server.Client, query), query)
				}
			})
		})
	}
}

func TestReactionsAndLabelsWithoutATargetAreKept(t *testing.T) {
	t.Parallel()
	s, current := newSite(t, format2), apptest.Build(t)
	s.exec(`
		INSERT INTO likelock.board_likes VALUES ('lost', 'ann'), ('lost', 'bob'), ('labelled', 'ann');
		INSERT INTO likelock.other_reactions VALUES ('board', 'lost', 'heart', 'ann'), ('gone', '1', 'up', 'ann');
		INSERT INTO likelock.target_labels VALUES ('board', 'labelled', 'cy', '{go}')`)
	const reactions = `SELECT string_agg(r::text, ' ' ORDER BY r) FROM likelock.reactions AS r`
	before := value(t, s.db, reactions)

	run(t, current, s.Stores, "migrate")
	assert.Equal(t, before, value(t, s.db, reactions))
	assert.Equal(t, "cy", value(t, s.db, `SELECT owner FROM likelock.targets WHERE id = 'labelled'`))
	assert.Contains(t, command(t, current, s.Stores, "verify").Stdout, "lost")
	command(t, current, s.Stores, "verify", "--repair")
	assert.Equal(t, 2, apptest.Serve(t, s.Stores).Read(apptest.Board("lost")).LikeCount)
}

func TestAnEarlierIndexOfTheSearchesIsReplaced(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"invalid": `UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'likelock.searches_by_count'::regclass`,
		"renamed": `ALTER INDEX likelock.searches_by_count RENAME TO searches_by_count_16400`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, format2)
			s.exec(statement)
			run(t, apptest.Build(t), s.Stores, "migrate")
			assert.Equal(t, "searches_by_count true", value(t, s.db, `
				SELECT string_agg(relname || ' ' || indisvalid, ', ') FROM pg_index JOIN pg_class ON oid = indexrelid
				WHERE indrelid = 'likelock.searches'::regclass AND NOT indisprimary`))
		})
	}
}
