//go:build slow

package large_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestIndexesThatAreAbsentOrInvalidAreCountedAndLogged(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	stores.DB(t).MustExec(`
		DROP INDEX likelock.stored_reactions_by_member;
		UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'likelock.searches_by_count'::regclass`)
	server, metric := monitored(t, stores)
	server.Await("an index is missing.*searches_by_count, stored_reactions_by_member")
	assert.Equal(t, "2", metric("likelock_indexes_missing"))
}
