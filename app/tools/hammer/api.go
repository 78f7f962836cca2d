package hammer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const apiWorkers = 64

// api makes the unmeasured calls around a run. All of them are safe to repeat.
type api struct {
	plan    Plan
	servers []*url.URL
}

// probe checks that every server is a likelock that accepts the key, by asking
// for a board that does not exist.
func (a api) probe(ctx context.Context, absentBoard string) error {
	for _, server := range a.servers {
		c := newConn(&a.plan, server)
		status, body, err := c.do(ctx, Request{Method: http.MethodGet, Path: absentBoard})
		c.close()
		var p problem
		switch {
		case err != nil:
			return err
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return fmt.Errorf("%s refused the API key: %d %s", server, status, cause(status, body, nil))
		case status >= http.StatusInternalServerError:
			return fmt.Errorf("%s is not ready: %d %s", server, status, cause(status, body, nil))
		case json.Unmarshal(body, &p) != nil || p.Code != "board_not_found":
			return fmt.Errorf("%s does not answer as likelock does (%d %s): give the server's base URL, without %s",
				server, status, cause(status, body, nil), apiPrefix)
		}
	}
	return nil
}

// each makes calls 0 to n-1, a few at a time, and stops at the first that no
// server would take. If read is set, it gets the body of each reply.
func (a api) each(ctx context.Context, n int, call func(i int) Request, read func(i int, body []byte) error) error {
	var next atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range min(n, a.plan.Concurrency, apiWorkers) {
		workers.Go(func() error {
			conns := make([]*conn, len(a.servers))
			for i, server := range a.servers {
				conns[i] = newConn(&a.plan, server)
				defer conns[i].close()
			}
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				body, err := firstSuccess(ctx, conns, call(i))
				if err == nil && read != nil {
					err = read(i, body)
				}
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return workers.Wait()
}

// firstSuccess tries the servers in turn, so that counts are still read and
// targets removed when one died during the run. The one that answered goes first next time.
func firstSuccess(ctx context.Context, conns []*conn, r Request) ([]byte, error) {
	var failure error
	for i, c := range conns {
		status, body, err := c.do(ctx, r)
		if Succeeded(status) {
			conns[0], conns[i] = c, conns[0]
			return body, nil
		}
		if failure = err; err == nil {
			failure = errors.New(cause(status, body, nil))
		}
	}
	return nil, fmt.Errorf("%s %s: %w", r.Method, r.Path, failure)
}
