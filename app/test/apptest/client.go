package apptest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const idleConnections = 1024

// Client calls one server as one caller. It is a value: For, As, Bearer and With
// give changed copies. It marks its test as failed but never stops it, so any
// goroutine may use it.
type Client struct {
	URL string // http://host:port

	tb     testing.TB
	http   *http.Client
	header http.Header
}

// NewClient gives a client that sends APIKey.
func NewClient(tb testing.TB, url string) Client {
	tb.Helper()
	client := &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: idleConnections},
		Timeout:       Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	tb.Cleanup(client.CloseIdleConnections)
	return Client{URL: url, tb: tb, http: client, header: http.Header{"Authorization": {"Bearer " + APIKey}}}
}

// For reports to tb: use it in a subtest that shares its parent's server.
func (c Client) For(tb testing.TB) Client {
	tb.Helper()
	c.tb = tb
	return c
}

// With sets a header, or removes it if value is empty.
func (c Client) With(name, value string) Client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	if value == "" {
		c.header.Del(name)
	}
	return c
}

// As names the member.
func (c Client) As(member string) Client { return c.With("X-Member-ID", member) }

// Bearer sends another API key, or a token.
func (c Client) Bearer(credential string) Client {
	return c.With("Authorization", "Bearer "+credential)
}

// Anonymous sends no credential.
func (c Client) Anonymous() Client { return c.With("Authorization", "") }

// Get is Do for a GET.
func (c Client) Get(path string) Reply { return c.Do(http.MethodGet, path, nil) }

// Do sends a request to a path such as "/api/v1/boards?limit=2", and checks
// nothing. A string body goes as it is, and any other but nil as JSON.
func (c Client) Do(method, path string, body any) Reply {
	return c.DoContext(context.Background(), method, path, body)
}

// DoContext is Do for a caller who may hang up.
func (c Client) DoContext(ctx context.Context, method, path string, body any) Reply {
	reply := Reply{tb: c.tb, request: method + " " + path}
	response, err := c.Open(ctx, method, path, body)
	if err != nil {
		reply.Err = err
		return reply
	}
	defer response.Body.Close()
	reply.Status, reply.Header = response.StatusCode, response.Header
	reply.Body, reply.Err = io.ReadAll(response.Body)
	return reply
}

// Open is DoContext for a stream: the caller reads and closes the body.
func (c Client) Open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		content = strings.NewReader(body)
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, content)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, values := range c.header {
		request.Header[name] = values
	}
	return c.http.Do(request)
}

// Reply is a server's answer, or in Err the reason why there was none.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	Err    error

	tb      testing.TB
	request string
}

// Problem is the body of an error reply.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   string `json:"code"`
}

func (r Reply) String() string {
	if r.Err != nil {
		return fmt.Sprintf("%.200s: %v", r.request, r.Err)
	}
	return fmt.Sprintf("%.200s: %d %.500s", r.request, r.Status, r.Body)
}

// Expect checks the status, and gives the reply back.
func (r Reply) Expect(status int) Reply {
	r.tb.Helper()
	if r.Err != nil || r.Status != status {
		r.tb.Errorf("expected status %d from %s", status, r)
	}
	return r
}

// Problem checks that the reply is a well-formed error with this status and code.
func (r Reply) Problem(status int, code string) Problem {
	r.tb.Helper()
	var problem Problem
	if r.Err != nil || r.Status != status || json.Unmarshal(r.Body, &problem) != nil || problem.Code != code {
		r.tb.Errorf("expected problem %d %s from %s", status, code, r)
		return problem
	}
	assert.Regexp(r.tb, `^application/problem\+json`, r.Header.Get("Content-Type"), r)
	assert.Equal(r.tb, status, problem.Status, r)
	assert.NotEmpty(r.tb, problem.Title, r)
	assert.NotEmpty(r.tb, problem.Detail, r)
	if status == http.StatusServiceUnavailable {
		assert.NotEmpty(r.tb, r.Header.Get("Retry-After"), r)
	}
	return problem
}

// JSON checks that the reply is a 200, and decodes its body.
func JSON[T any](r Reply) T {
	r.tb.Helper()
	var value T
	if r.Expect(http.StatusOK).Status == http.StatusOK {
		assert.NoError(r.tb, json.Unmarshal(r.Body, &value), r)
	}
	return value
}
