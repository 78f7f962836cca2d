//go:build slow

package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const standbyGivenUp = "cannot use the standby"

// replicaServer is a server with --replica-url, and its metrics.
type replicaServer struct {
	*apptest.Server
	metrics apptest.Client
}

func serveWithReplica(t *testing.T, stores apptest.Stores, replicaURL string) replicaServer {
	addr := stacktest.Port(t).Addr()
	server := apptest.Serve(t, stores, "--replica-url", replicaURL, "--metrics-listen", addr, "--jwt-secret", apptest.JWTSecret)
	return replicaServer{server, apptest.NewClient(t, "http://"+addr)}
}

// metric is -1 for a series that does not exist.
func (s replicaServer) metric(series string) int {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\d+)$`).FindSubmatch(s.metrics.Get("/metrics").Body)
	if match == nil {
		return -1
	}
	value, _ := strconv.Atoi(string(match[1])) // The pattern allows only digits.
	return value
}

func (s replicaServer) reads(result string) int {
	return s.metric(`likelock_replica_reads_total{result="` + result + `"}`)
}

func TestAReplicaThatIsDownOrAnotherDatabaseLeavesListsToThePrimary(t *testing.T) {
	t.Parallel()
	otherSite := apptest.NewEmptyStores(t)
	apptest.Serve(t, otherSite).Create(apptest.Board("theirs"))

	for name, replica := range map[string]struct{ url, cause string }{
		"down":         {"postgres://likelock:secret@" + stacktest.Port(t).Addr() + "/site?sslmode=disable", "connection refused"},
		"no schema":    {stacktest.Database(t), "does not exist"},
		"another site": {otherSite.DatabaseURL, "not a copy of --database-url"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serveWithReplica(t, apptest.NewStores(t), replica.url)
			server.Create(board)
			for range 3 {
				assert.Equal(t, []apptest.Counts{{ID: board.ID}}, apptest.ReadAll[apptest.Counts](server.Client, "/api/v1/boards"))
			}
			server.Get("/readyz").Expect(200)
			assert.Equal(t, 3, server.reads("unusable"))
			assert.Zero(t, server.metric("likelock_replica_up"))

			log := server.Stop().Stderr
			assert.Equal(t, 1, strings.Count(log, standbyGivenUp), log)
			assert.Contains(t, log, replica.cause)
			assert.NotContains(t, log, "secret")
		})
	}
}

func TestAMalformedReplicaURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	result := apptest.NewStores(t).Command(t, "serve", "--api-key=key", "--replica-url=mysql://likelock:secret@127.0.0.1/site")
	require.Equal(t, 2, result.Status)
	assert.Contains(t, result.Stderr, "invalid --replica-url")
	assert.NotContains(t, result.Stderr, "secret")
}
