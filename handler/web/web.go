// Package web holds what likelock sends to browsers: the elements <like-button> and
// <reaction-bar>, and the demo page. It is not for other programs to import.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"regexp"
	"time"
)

//go:embed like-button demo
var sources embed.FS

var importLine = regexp.MustCompile(`(?m)^import .* from "\./.*\n`)

// Button serves the elements' modules as one, so that a page loads it in one request.
func Button() http.Handler {
	var script []byte
	// Each module comes after those that it imports.
	for _, name := range []string{
		"call", "reactions", "guests", "session", "kept", "write", "target", "streams", "feed",
		"settings", "view", "status", "binding", "button", "menu", "bar",
	} {
		script = append(script, importLine.ReplaceAll(source("like-button/"+name+".js"), nil)...)
	}
	// A browser runs a module from another origin only with CORS, and this one is no secret.
	return file("like-button.js", script, http.Header{
		"Access-Control-Allow-Origin": {"*"},
		"Cache-Control":               {"public, max-age=300"},
	})
}

// Demo serves one file of the demo page.
func Demo(name string) http.Handler {
	return file(name, source("demo/"+name), http.Header{
		"Cache-Control":           {"no-cache"},
		"Content-Security-Policy": {"default-src 'self'; img-src data:; frame-ancestors 'none'; require-trusted-types-for 'script'"},
	})
}

func source(path string) []byte {
	content, err := sources.ReadFile(path)
	if err != nil {
		panic(err) // The files are embedded, so this is a misspelt name.
	}
	return content
}

func file(name string, content []byte, header http.Header) http.Handler {
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	header.Set("X-Content-Type-Options", "nosniff")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for key := range header {
			w.Header().Set(key, header.Get(key))
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
