//go:build slow

package large_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestASitesQueriesOnThePublishedViewsUseIndexes(t *testing.T) {
	t.Parallel()
	db := apptest.NewStores(t).DB(t)
	// Each of 50,000 targets has two likes. Board 1 has 20 comments and 20 likes more, and ann likes 20 boards.
	db.MustExec(`
		INSERT INTO likelock.kinds VALUES ('photo');
		INSERT INTO likelock.kind_reactions VALUES ('photo', 'like', '', false), ('photo', 'love', '', false)`)
	apptest.Fill(db, `
		SELECT kind, n AS id, 'member ' || (n + i) % 5000 AS member_id,
			CASE kind WHEN 'comment' THEN 'board' END AS parent_kind, CASE kind WHEN 'comment' THEN 1 + n % 750 END AS parent_id
		FROM (VALUES ('board', 20000), ('comment', 15000), ('photo', 15000)) AS each(kind, targets),
			generate_series(1, targets) n, generate_series(1, 2) i`)
	giveLikes(db, apptest.Board("1"), 18)
	apptest.Fill(db, `SELECT generate_series(1000, 20000, 1000) AS id, 'ann' AS member_id`)
	db.MustExec(`CREATE TABLE posts AS SELECT generate_series(701, 14001, 700)::bigint AS id; ANALYZE`)

	const (
		targets = ` JOIN likelock.targets AS t ON t.kind = 'photo' AND t.id = posts.id::text`
		counts  = ` JOIN likelock.reaction_counts AS c ON c.kind = 'photo' AND c.target_id = posts.id::text`
	)
	// Each query joins or finds 20 rows.
	for from, rows := range map[string]int{
		`posts` + targets:          20,
		`posts` + counts:           40,
		`posts` + targets + counts: 40,
		`posts LEFT` + targets + ` LEFT` + counts + ` AND c.reaction = 'like'`:                         20,
		`posts` + targets + ` JOIN likelock.reaction_counts c ON (c.kind, target_id) = (t.kind, t.id)`: 40,
		`posts JOIN likelock.reactions ON kind = 'photo' AND target_id = posts.id::text`:               40,
		`posts JOIN likelock.boards ON boards.id = posts.id::text`:                                     20,
		`posts JOIN likelock.comments ON comments.id = posts.id::text`:                                 20,
		`posts JOIN likelock.comment_likes ON comment_id = posts.id::text`:                             40,
		`likelock.reactions WHERE member_id = 'ann'`:                                                   20,
		`likelock.comments WHERE board_id = '1'`:                                                       20,
		`likelock.board_likes WHERE board_id = '1'`:                                                    20,
		`likelock.board_likes WHERE member_id = 'ann'`:                                                 20,
	} {
		var text []byte
		require.NoError(t, db.Get(&text, `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM `+from))
		var explained [1]struct {
			Plan struct {
				Rows float64 `json:"Actual Rows"`
				Hit  int     `json:"Shared Hit Blocks"`
				Read int     `json:"Shared Read Blocks"`
			}
		}
		require.NoError(t, json.Unmarshal(text, &explained))
		plan := explained[0].Plan
		t.Logf("%d blocks: %s", plan.Hit+plan.Read, from)
		assert.EqualValues(t, rows, plan.Rows, from)
		assert.LessOrEqual(t, plan.Hit+plan.Read, 15*20, "%s\n%s", from, text)
	}
}
