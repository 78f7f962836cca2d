//go:build slow

package speed_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// BenchmarkBytesPerLike sends likes in random order through the API, so that the
// indexes grow as on a real site, and reports what PostgreSQL stores for each.
func BenchmarkBytesPerLike(b *testing.B) {
	const targets, members, batchSize = 100, 1000, 1000
	number := func(n int) string { return strconv.Itoa(1_000_000 + n) }
	uuid := func(n int) string {
		sum := sha256.Sum256([]byte(number(n)))
		return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	}
	for _, c := range []struct {
		name, kind string
		id         func(int) string
	}{
		{"board/numbers", "board", number}, {"board/uuids", "board", uuid},
		{"photo/numbers", "photo", number}, {"photo/uuids", "photo", uuid},
	} {
		b.Run(c.name, func(b *testing.B) {
			// The log's position belongs to a whole PostgreSQL.
			stores := apptest.Stores{DatabaseURL: stacktest.Postgres(b).URL(), RedisURL: stacktest.Redis(b).URL()}
			require.Zero(b, stores.Command(b, "migrate").Status)
			server, db := apptest.Serve(b, stores, "--auto-create"), stores.DB(b)
			server.Do("PUT", "/api/v1/kinds/photo", nil).Expect(201)
			var start string
			require.NoError(b, db.Get(&start, `SELECT pg_current_wal_lsn()`))

			var writes []map[string]string
			for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(targets * members) {
				writes = append(writes, map[string]string{"action": "react", "target": c.kind + ":" + c.id(n%targets), "member_id": c.id(n / targets)})
				if len(writes) == batchSize {
					reply := server.Do("POST", "/api/v1/batch", map[string]any{"writes": writes})
					require.Equal(b, batchSize, strings.Count(string(reply.Body), `"changed":true`), reply)
					writes = nil
				}
			}
			var size struct{ Rows, Indexes, WAL float64 }
			require.NoError(b, db.Get(&size, `
				SELECT pg_table_size($1) AS rows, pg_indexes_size($1) AS indexes, pg_current_wal_lsn() - $2::pg_lsn AS wal`, "likelock.stored_reactions", start))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(size.Rows/(targets*members), "table-B/like")
			b.ReportMetric(size.Indexes/(targets*members), "index-B/like")
			b.ReportMetric(size.WAL/(targets*members), "wal-B/like")
		})
	}
}
