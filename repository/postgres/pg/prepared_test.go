package pg_test

import (
	"context"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/postgres/pg"
)

func TestOnlyADirectSessionPreparesAFrequentQuery(t *testing.T) {
	t.Parallel()
	direct := stacktest.Database(t)
	for url, want := range map[string]int{direct: 1, newLink(t, direct).url: 0} {
		require.NoError(t, open(t, url).Reads.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
			for range 3 {
				var prepared int
				require.NoError(t, conn.GetContext(pg.Frequent(ctx), &prepared, `SELECT count(*) FROM pg_prepared_statements WHERE $1`, true))
				assert.Equal(t, want, prepared, url)
			}
			return nil
		}))
	}
}

func TestAQueryThatTheSchemaHasOutdatedIsPreparedAnew(t *testing.T) {
	t.Parallel()
	require.NoError(t, open(t, stacktest.Database(t)).Reads.Do(t.Context(), func(ctx context.Context, conn *sqlx.Conn) error {
		query := func() error { return conn.GetContext(pg.Frequent(ctx), new(int), `SELECT $1::number`, 1) }
		_, err := conn.ExecContext(ctx, `CREATE DOMAIN number AS int`)
		require.NoError(t, err)
		require.NoError(t, query())
		_, err = conn.ExecContext(ctx, `DROP DOMAIN number; CREATE DOMAIN number AS int`)
		require.NoError(t, err)
		require.Error(t, query())
		return query()
	}))
}
