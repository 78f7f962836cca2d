package stacktest_test

import (
	"database/sql"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

func execute(t *testing.T, url, statement string) error {
	t.Helper()
	db, err := sql.Open("postgres", url)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statement)
	return err
}

func TestCopiesOfATemplateAreFilledOnceAndSeparate(t *testing.T) {
	t.Parallel()
	fills := 0
	template := stacktest.Template{Fill: func(url string) error {
		fills++
		return execute(t, url, "CREATE TABLE filled ()")
	}}
	require.NoError(t, execute(t, template.Database(t), "DROP TABLE filled"))
	require.NoError(t, execute(t, template.Database(t), "TABLE filled"))
	require.Equal(t, 1, fills)
}

func TestDatabasesAreSeparate(t *testing.T) {
	t.Parallel()
	require.NoError(t, execute(t, stacktest.Database(t), "CREATE TABLE mine ()"))
	require.ErrorContains(t, execute(t, stacktest.Database(t), "TABLE mine"), "does not exist")
}
