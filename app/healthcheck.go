package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// healthcheckLimit is above the time that /readyz takes to find a store silent.
	healthcheckLimit = 10 * time.Second
	// maxProblem bounds the reply that is read for its cause.
	maxProblem = 4 << 10
)

// CheckReady returns nil if the server whose --listen is listen answers /readyz with 200.
func CheckReady(ctx context.Context, listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return UsageError{fmt.Errorf("--listen must be host:port, not %q", listen)}
	}
	// Go listens on both IPv4 and IPv6 for any of these.
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(ctx, healthcheckLimit)
	defer cancel()
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: "/readyz"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return UsageError{fmt.Errorf("invalid --listen: %w", err)}
	}
	// A bare transport follows no redirect, and ignores HTTP_PROXY.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", address.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	problem := struct{ Detail string }{Detail: "the reply is not likelock's"}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&problem) // If this fails, the detail above stays.
	return fmt.Errorf("%s is not ready: status %d: %s", address.Host, response.StatusCode, problem.Detail)
}
