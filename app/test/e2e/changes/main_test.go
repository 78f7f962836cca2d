// Package changes_test tests the change feed, webhooks, rankings and statistics through the API.
package changes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const (
	answerKind = `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"love":{},"bookmark":{"private":true}}}`
	poll       = 20 * time.Millisecond
)

// call sends a request that is written as a method and a path under /api/v1.
func call(c apptest.Client, request string, body ...any) apptest.Reply {
	method, path, _ := strings.Cut(request, " ")
	return c.Do(method, "/api/v1"+path, append(body, nil)[0])
}

// serveFeed starts a server whose feed is on.
func serveFeed(t *testing.T, stores apptest.Stores, flags ...string) *apptest.Server {
	server := apptest.Serve(t, stores, flags...)
	call(server.Client, "PUT /changes", `{"retention":"7d"}`).Expect(204)
	return server
}

// brief gives each change in a line.
func brief(changes []apptest.Change) (lines []string) {
	for _, c := range changes {
		line := fmt.Sprintf("%s %s %s:%s", c.Cause, c.Type, c.Kind, c.TargetID)
		if c.Type != "target_deleted" {
			line += fmt.Sprintf(" %s %s %d", c.Member, c.Reaction, c.Count)
		}
		lines = append(lines, line)
	}
	return lines
}

// importText runs an import of a file with this text.
func importText(t *testing.T, stores apptest.Stores, kind, text string) {
	path := filepath.Join(t.TempDir(), kind+".csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	result := stores.Command(t, "import", kind, path)
	require.Zero(t, result.Status, result.Stderr)
}
