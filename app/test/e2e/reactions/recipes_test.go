//go:build slow

package reactions_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTheReadmesCurlLinesWorkAsTyped(t *testing.T) {
	t.Parallel()
	code := apptest.CodeBlocks(t, "README.md", "sh")
	curls := slices.IndexFunc(code, func(block string) bool { return strings.HasPrefix(block, "curl") })
	require.NotEqual(t, -1, curls)
	apptest.Serve(t, apptest.NewStores(t), "--api-key=dev").RunAsTyped(code[curls])
}

func TestEachRecipeWorksAsTyped(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	apptest.Serve(t, stores, "--api-key=dev").RunAsTyped(strings.Join(apptest.CodeBlocks(t, "docs/reactions.md", "sh"), ""))

	db := stores.DB(t)
	db.MustExec(`CREATE TABLE replies (id bigint PRIMARY KEY, title text); INSERT INTO replies VALUES (5, 'Use a lock'), (6, 'Unknown')`)
	type row struct {
		Title string
		Score int
	}
	var rows []row
	require.NoError(t, db.Select(&rows, apptest.CodeBlocks(t, "docs/reactions.md", "sql")[0]))
	assert.Equal(t, []row{{"Use a lock", 1}}, rows)
}
