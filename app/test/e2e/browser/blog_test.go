//go:build slow

package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// Only the two hosts of docs/blog.md are replaced.
func TestTheRecipeForAStaticBlog(t *testing.T) {
	t.Parallel()
	commands, markup := apptest.CodeBlocks(t, "docs/blog.md", "sh"), apptest.CodeBlocks(t, "docs/blog.md", "html")
	require.Len(t, commands, 2)
	require.Len(t, markup, 1)

	listen, pages := stacktest.Port(t).Addr(), http.NewServeMux()
	host := httptest.NewServer(pages)
	t.Cleanup(host.Close)
	hosts := strings.NewReplacer("https://likes.example.com", "http://"+listen, "https://blog.example.com", host.URL)
	pages.HandleFunc("/{slug}", func(w http.ResponseWriter, r *http.Request) {
		body := hosts.Replace(markup[0])
		if r.PathValue("slug") == "second-post" {
			body = strings.ReplaceAll(body, "hello-world", "second-post")
		}
		_, _ = io.WriteString(w, `<!doctype html><html lang="en"><meta charset="utf-8">`+body)
	})

	shell := apptest.Binary{Path: "bash", Dir: t.TempDir(), Env: append(apptest.NewStores(t).Env(),
		"LIKELOCK_LISTEN="+listen, "LIKELOCK_API_KEY="+apptest.APIKey, "no_proxy=*",
		"PATH="+filepath.Dir(apptest.Build(t).Path)+":"+os.Getenv("PATH"))}
	api := apptest.NewClient(t, shell.Start(t, "-euc", "exec "+hosts.Replace(commands[0])).AwaitURL()).Bearer(apptest.APIKey)
	setUp := func() {
		result := shell.Start(t, "-euc", hosts.Replace(commands[1])).Wait()
		require.Zero(t, result.Status, result.Stderr)
	}
	setUp()

	reader, other := open(t, host.URL+"/hello-world"), open(t, host.URL+"/hello-world")
	reader.await(heart, "Like, not pressed, 41")
	reader.click("like-button")
	other.await(heart, "Like, not pressed, 42")

	t.Log("the like outlasts the page and another import, and can be taken back")
	setUp()
	reader.visit(host.URL + "/second-post")
	reader.await(heart, "Like, not pressed, 0")
	reader.visit(host.URL + "/hello-world")
	reader.await(heart, "Like, pressed, 42")
	reader.click("like-button")
	other.await(heart, "Like, not pressed, 41")
	require.Equal(t, 41, apptest.JSON[struct{ Score int }](api.Get("/api/v1/targets/page/hello-world")).Score)
}
