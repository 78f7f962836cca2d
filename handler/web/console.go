package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed console
var consoleSources embed.FS

// consolePolicy lets the page load its own files and call its own server. Trusted Types make the browser refuse to read
// any string as HTML, so that no id or keyword can become a script which reads the API key.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Console serves the moderators' page at /admin/, and its files beside it. Any other name there is 404.
func Console() http.Handler {
	entries, err := fs.ReadDir(consoleSources, "console")
	if err != nil {
		panic(err) // The files are embedded, so this is a misspelt name.
	}
	mux := http.NewServeMux()
	for _, entry := range entries {
		name := entry.Name()
		content, err := consoleSources.ReadFile(path.Join("console", name))
		if err != nil {
			panic(err) // The console has gained a folder, which the routes do not reach.
		}
		pattern := "/admin/" + name
		if name == "index.html" {
			pattern = "/admin/{$}"
		}
		mux.Handle(pattern, file(name, content, http.Header{
			"Cache-Control":              {"no-cache"},
			"Content-Security-Policy":    {consolePolicy},
			"Cross-Origin-Opener-Policy": {"same-origin"},
			"Referrer-Policy":            {"no-referrer"},
		}))
	}
	// http.Redirect would make the address absolute, which loses the prefix under which a proxy serves likelock.
	mux.HandleFunc("/admin", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "admin/")
		w.WriteHeader(http.StatusPermanentRedirect)
	})
	return mux
}
