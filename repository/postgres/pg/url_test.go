package pg

import (
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHostsAreReadAsLibpqReadsThem(t *testing.T) {
	t.Setenv("PGHOST", "default")
	t.Setenv("PGPORT", "7")
	for url, want := range map[string]string{
		"postgres://u:p%40,@a:1,b:2/db":         "a:1,b:2",
		"postgresql://a,b:2,c?sslmode=disable":  "a:5432,b:2,c:5432",
		"postgres://a,b":                        "a:7,b:7",
		"postgres://[::1]:1,[::2],b:3/db":       "[::1]:1,[::2]:5432,b:3",
		"postgres:///db?host=a,b&port=1,2":      "a:1,b:2",
		"postgres://u@ignored:1/db?host=/run/x": "/run/x:1",
		"postgres://%2Frun%2Fx/db":              "/run/x:7",
		"postgres://":                           "default:7",
	} {
		config, _, err := parseURL(url)
		require.NoError(t, err, url)
		assert.Equal(t, want, newHosts(config).String(), url)
	}

	config, _, err := parseURL("postgres://u:p%40,@a:1,b:2/d%20b?options=-c%20x%3Dy")
	require.NoError(t, err)
	assert.Equal(t, []string{"u", "p@,", "d b", "-c x=y"}, []string{config.User, config.Password, config.Database, config.Options})
	assert.Equal(t, pq.TargetSessionAttrsReadWrite, config.TargetSessionAttrs)
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"mysql://u:secret@a/db", "postgres://u:secret/x@a/db", "postgres://u:secret@a:1,b:x/db", "postgres://u:secret@a:70000/db",
		"postgres://u:secret%zz@a/db", "postgres://u:secret@[::1/db", "postgres://u:secret@a/db?channel_binding=yes",
	} {
		_, _, err := parseURL(url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}
