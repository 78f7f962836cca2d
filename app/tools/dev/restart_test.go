//go:build slow

package dev_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestDevKeepsItsDataAndLeavesNoProcessHoweverItEnds(t *testing.T) {
	t.Parallel()
	users := map[string]*syscall.Credential{"ordinary user": nil}
	if os.Geteuid() == 0 {
		const nobody = 65534
		users = map[string]*syscall.Credential{"root": nil, "ordinary user": {Uid: nobody, Gid: nobody}}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := inPrivateHome(t, user)

			dev := start(t, binary)
			assert.Equal(t, 1, dev.servers[0].Like(sample, "ann").LikeCount)
			assert.DirExists(t, filepath.Join(binary.Dir, ".likelock"))
			left := descendants(dev.PID())
			dev.Signal(syscall.SIGINT)
			assert.Zero(t, dev.Wait().Status)
			awaitGone(t, left)

			dev = start(t, binary)
			assert.Equal(t, 2, dev.servers[0].Like(sample, "bob").LikeCount)
			left = descendants(dev.PID())
			dev.Signal(syscall.SIGKILL) // it alone, so its children must notice by themselves
			dev.Wait()

			dev = start(t, binary) // at once: the old stores may still be on their way out
			awaitGone(t, left)
			assert.Equal(t, 3, dev.servers[0].Like(sample, "cy").LikeCount)
			left = descendants(dev.PID())
			dev.Kill() // its stores too, as in a power cut
			awaitGone(t, left)

			dev = start(t, binary)
			assert.Equal(t, 3, dev.servers[0].Read(sample).LikeCount)
			assert.Zero(t, dev.Stop().Status)
		})
	}
}

func TestDevPutsNoSamplesAmongTheUsersData(t *testing.T) {
	t.Parallel()
	binary := inPrivateHome(t, nil)
	dev := start(t, binary, "--empty")
	api := dev.servers[0]
	assert.Empty(t, apptest.ReadAll[apptest.Counts](api, "/api/v1/boards"))
	comment := api.CreateOn(api.Create(apptest.Board("real")), apptest.Comment("1"))
	kinds := string(api.Get("/api/v1/kinds").Body)
	assert.NotContains(t, kinds, "bookmark")
	assert.Zero(t, dev.Stop().Status)

	api = start(t, binary).servers[0]
	assert.Equal(t, "real", api.Read(comment).BoardID)
	assert.Len(t, apptest.ReadAll[apptest.Counts](api, "/api/v1/boards"), 1)
	assert.JSONEq(t, kinds, string(api.Get("/api/v1/kinds").Body))
}

func TestWhatTheUserMadeOfTheSamplesAndStoresOutlastsARestart(t *testing.T) {
	t.Parallel()
	binary := inPrivateHome(t, nil)
	dev := start(t, binary)
	api, stores := dev.servers[0], dev.stores()
	comment := apptest.Comment("1")
	api.Delete(sample)
	api.CreateOn(api.Create(apptest.Board("real")), comment)
	db := stores.DB(t)
	db.MustExec(`CREATE TABLE posts ()`)
	var schema string
	require.NoError(t, db.Get(&schema, `SELECT schemaname FROM pg_tables WHERE tablename = 'posts'`))
	assert.Equal(t, "public", schema)
	assert.Zero(t, dev.Stop().Status)

	dev = start(t, binary)
	assert.Equal(t, "real", dev.servers[0].Read(comment).BoardID)
	dev.servers[0].Get(sample.Path("")).Expect(http.StatusNotFound)
	require.Equal(t, stores, dev.stores())
	assert.Zero(t, dev.Stop().Status)

	squatter, err := net.Listen("tcp", strings.TrimPrefix(stores.RedisURL, "redis://"))
	require.NoError(t, err)
	defer squatter.Close()
	refused := binary.Start(t, "dev", "--listen=127.0.0.1:0").Wait()
	assert.Equal(t, 1, refused.Status)
	assert.Regexp(t, `another program listens on `+squatter.Addr().String()+`.*delete .*redis/port`, refused.Stderr)
}
