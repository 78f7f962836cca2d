// Package transfer_test tests import, export and verify, on the real binary.
package transfer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// run gives the output of a command that must succeed.
func run(t *testing.T, stores apptest.Stores, args ...string) string {
	t.Helper()
	result := stores.Command(t, args...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

// eachMode runs test beside a server. A buffered one flushes only when a command makes it.
func eachMode(t *testing.T, test func(*testing.T, apptest.Stores, *apptest.Server)) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		stores := apptest.NewStores(t)
		test(t, stores, apptest.Serve(t, stores, append(flags, "--flush-interval=1h", "--auto-create")...))
	})
}

type like struct {
	Member string `json:"member_id"`
	At     string `json:"liked_at"`
}

// target is a target of any kind as the API gives it.
type target struct {
	Reactions map[string]int
	Mine      []string
	Views     int `json:"view_count"`
	Owner     string
	Tags      []string
}

func (t target) reactions() target { return target{Reactions: t.Reactions, Mine: t.Mine} }

// read and react name a target as kind/id.
func read(c apptest.Client, name string) target {
	return apptest.JSON[target](c.Get("/api/v1/targets/" + name))
}

func react(c apptest.Client, member, name, reaction string) apptest.Reply {
	return c.As(member).Do("PUT", "/api/v1/targets/"+name+"/reactions/"+reaction, nil)
}

func defineVotes(c apptest.Client, kind string) {
	c.Do("PUT", "/api/v1/kinds/"+kind, `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"like":{}}}`)
}
