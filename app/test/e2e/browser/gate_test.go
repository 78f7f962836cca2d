//go:build slow

package browser_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// gate stands before a server, over HTTP/1.1. It counts the browser's requests, and can hold up or spoil them.
type gate struct {
	url   string
	proxy http.Handler
	// shut holds up the writes while it is locked.
	shut                   sync.RWMutex
	overlapped             atomic.Bool
	inFlight, writes       atomic.Int64
	streams, streamsOpened atomic.Int64
	// refused, if set, is the end of the paths of the writes to refuse.
	refused atomic.Pointer[string]
	// credentials has each Authorization header that was sent.
	credentials sync.Map
	// faults maps a method and the end of a path, as in "GET /events", to the handler that takes those requests.
	faults sync.Map
}

func newGate(t *testing.T, server string) *gate {
	target, err := url.Parse(server)
	require.NoError(t, err)
	g := &gate{proxy: httputil.NewSingleHostReverseProxy(target)}
	front := httptest.NewServer(g)
	t.Cleanup(front.Close)
	g.url = front.URL
	return g
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.credentials.Store(r.Header.Get("Authorization"), true)
	route := r.Method + " " + r.URL.Path[strings.LastIndex(r.URL.Path, "/"):]
	if route == "GET /events" {
		g.streamsOpened.Add(1)
		g.streams.Add(1)
		defer g.streams.Add(-1)
	}
	switch fault, ok := g.faults.Load(route); {
	case ok:
		fault.(http.HandlerFunc)(w, r)
	case r.Method == http.MethodPut || r.Method == http.MethodDelete:
		g.write(w, r)
	default:
		g.proxy.ServeHTTP(w, r)
	}
}

func (g *gate) write(w http.ResponseWriter, r *http.Request) {
	g.writes.Add(1)
	if g.inFlight.Add(1) > 1 {
		g.overlapped.Store(true)
	}
	defer g.inFlight.Add(-1)
	g.shut.RLock()
	defer g.shut.RUnlock()
	if end := g.refused.Load(); end != nil && strings.HasSuffix(r.URL.Path, *end) {
		refuse(http.StatusServiceUnavailable, "")(w, r)
		return
	}
	// The reply is kept until the write no longer counts as in flight.
	reply := httptest.NewRecorder()
	g.proxy.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

func (g *gate) spoil(route string, fault http.HandlerFunc) { g.faults.Store(route, fault) }

// holding runs steps while no write can end.
func (g *gate) holding(steps func()) {
	g.shut.Lock()
	defer g.shut.Unlock()
	steps()
}

// applied lets the server have a request, and leaves the reply to another handler.
func (g *gate) applied(then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.proxy.ServeHTTP(httptest.NewRecorder(), r)
		then(w, r)
	}
}

// hang never answers.
func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// stall makes a route hang, and gives the number of requests that hang there now.
func (g *gate) stall(route string) *atomic.Int64 {
	var hanging atomic.Int64
	g.spoil(route, func(w http.ResponseWriter, r *http.Request) {
		hanging.Add(1)
		defer hanging.Add(-1)
		hang(w, r)
	})
	return &hanging
}

// refuse answers as a proxy would, and asks for a longer pause than any test waits.
func refuse(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}
