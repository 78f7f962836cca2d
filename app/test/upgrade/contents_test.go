//go:build upgrade

package upgrade

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// lists has, for each format, the lists that it added. After fill, each has several items.
var lists = map[int][]string{
	1: {
		"/boards?limit=1", "/boards?limit=1&sort=likes", "/boards?limit=1&sort=views",
		"/boards/15/comments?limit=1", "/boards/15/comments?limit=1&sort=likes",
		"/boards/15/likes?limit=1", "/comments/7/likes?limit=1",
		"/members/ann/likes?limit=1", "/members/ann/likes?limit=1&kind=comment", "/searches/blocklist?limit=1",
	},
	2: {
		"/targets/board?limit=1", "/targets/comment?limit=1", "/targets/reply?limit=1",
		"/targets/reply?limit=1&sort=up", "/targets/reply?limit=1&sort=views",
		"/targets/reply?limit=1&tag=go", "/targets/reply?limit=1&owner=cat",
		"/targets/reply/7/reactions/up?limit=1", "/targets/board/15/reactions/heart?limit=1", "/targets/board/15/reactions/like?limit=1",
		"/members/ann/reactions?limit=1", "/members/ann/reactions?limit=1&kind=reply&reaction=up",
		"/bans?limit=1", "/searches/blocked-words?limit=1",
	},
}

// reads has, for each format, the other replies that it added.
var reads = map[int][]string{
	1: {
		"/boards/15?member_id=ann", "/comments/7?member_id=bob", "/comments/alone", "/counts?board=15&board=deleted&comment=7",
		"/searches?keyword=coffee", "/searches?keyword=spam",
		"/rankings/searches?window=1h", "/rankings/searches?window=24h", "/rankings/searches?window=7d", "/rankings/searches?window=all",
	},
	2: {
		"/kinds", "/members/cat/received", "/targets/board/15?member_id=ann", "/targets/comment/7", "/targets/comment/8",
		"/targets/reply/15?member_id=ann", "/targets/reply/locked", "/targets/reply/hidden",
		"/counts?target=reply:15&target=board:15&member_id=bob&recent=3",
		"/rankings/targets?window=1h", "/rankings/targets?window=all", "/rankings/targets?kind=comment&window=24h",
		"/rankings/targets?by=views&window=24h", "/rankings/targets?by=heart&tag=go",
		"/rankings/targets?kind=reply&by=up&window=1h", "/rankings/targets?kind=reply&by=up&window=7d",
		"/rankings/targets?kind=reply&by=up&window=30d", "/rankings/targets?kind=reply&by=up&window=all",
		"/rankings/targets?kind=reply&by=views&window=1h",
	},
}

// relations has, for each format, the columns of the relations that it published.
var relations = map[int]map[string]string{
	1: {
		"boards": "id, like_count, view_count", "comments": "id, board_id, like_count",
		"board_likes": "board_id, member_id, liked_at", "comment_likes": "comment_id, member_id, liked_at",
	},
	2: {
		"targets": "kind, id, state, owner, view_count", "reaction_counts": "kind, target_id, reaction, count",
		"reactions": "kind, target_id, reaction, member_id, reacted_at",
	},
}

// contents is all that a user of a release can read, as decoded JSON, by where it was read.
type contents map[string]any

func readContents(t *testing.T, from version, c apptest.Client, stores apptest.Stores) contents {
	all := contents{}
	for format := 1; format <= from.format; format++ {
		for _, path := range lists[format] {
			all[path] = apptest.ReadAll[any](c, "/api/v1"+path)
			assert.Greater(t, len(all[path].([]any)), 1, path)
		}
		for _, path := range reads[format] {
			all[path] = apptest.JSON[any](c.Get("/api/v1" + path))
		}
		for name, columns := range relations[format] {
			var rows []string
			assert.NoError(t, stores.DB(t).Select(&rows, `SELECT ROW(`+columns+`)::text FROM likelock.`+name))
			assert.NotEmpty(t, rows, name)
			all[name] = slices.Sorted(slices.Values(rows))
		}
	}
	if from.format >= 2 {
		for _, target := range []string{"board/15", "comment/7", "reply/7"} {
			all["days of "+target] = activeDays(c, target)
			assert.NotEmpty(t, all["days of "+target], target)
		}
	}
	return all
}

type day struct {
	Day       string
	Views     int
	Reactions map[string]int
}

// activeDays leaves out the empty days, of which midnight would add one during a test.
func activeDays(c apptest.Client, target string) []day {
	return slices.DeleteFunc(apptest.ReadAll[day](c, "/api/v1/targets/"+target+"/stats?days=30"), func(d day) bool {
		total := d.Views
		for _, count := range d.Reactions {
			total += count
		}
		return total == 0
	})
}

// awaitContents waits, since rankings may be built again in the background.
func awaitContents(t *testing.T, want contents, from version, c apptest.Client, stores apptest.Stores) {
	t.Helper()
	await(t, func(collect *assert.CollectT) {
		for name, got := range readContents(t, from, c, stores) {
			assert.Equal(collect, want[name], withoutNewFields(got, want[name]), name)
		}
	})
}

// withoutNewFields drops from got the fields that old lacks, since a later release may add fields to a reply.
func withoutNewFields(got, old any) any {
	switch got := got.(type) {
	case map[string]any:
		old, _ := old.(map[string]any)
		for name, value := range got {
			if oldValue, known := old[name]; known {
				got[name] = withoutNewFields(value, oldValue)
			} else {
				delete(got, name)
			}
		}
	case []any:
		old, _ := old.([]any)
		for i := range min(len(got), len(old)) {
			got[i] = withoutNewFields(got[i], old[i])
		}
	}
	return got
}

// holdCursors reads the first page of every list. Its result checks that each cursor leads to the same second page.
func holdCursors(t *testing.T, from version, old apptest.Client) (check func(current apptest.Client)) {
	cursors, pages := map[string]string{}, map[string][]any{}
	for format := 1; format <= from.format; format++ {
		for _, path := range lists[format] {
			path = "/api/v1" + path
			cursors[path] = apptest.ReadPage[any](old, path, "").NextCursor
			require.NotEmpty(t, cursors[path], path)
			pages[path] = apptest.ReadPage[any](old, path, cursors[path]).Items
			require.Len(t, pages[path], 1, path)
		}
	}
	return func(current apptest.Client) {
		for path, cursor := range cursors {
			assert.Equal(t, pages[path], withoutNewFields(apptest.ReadPage[any](current, path, cursor).Items, pages[path]), path)
		}
	}
}
