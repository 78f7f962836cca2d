package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	defaultRequests    = 8000
	defaultConcurrency = 256
	// defaultBatchedWrites keeps the writes in flight within what a server lets wait for one target.
	defaultBatchedWrites = 4000
)

type hammerCommand struct {
	URL         []string       `required:"" help:"A server's base URL. Repeat it to split the load."`
	APIKey      string         `name:"api-key" required:"" help:"A key that the servers accept."`
	Scenario    string         `default:"like" help:"like, same-member, unlike, toggle, view, comment-like, mixed, search or vote."`
	Requests    *int64         `placeholder:"8000" help:"How many requests to send."`
	Duration    *time.Duration `placeholder:"10s" help:"Send for this long, instead of a number of requests."`
	Concurrency *int           `placeholder:"256" help:"How many calls may be in flight. With --batch, the default is lowered to carry at most 4000 writes."`
	Boards      int            `default:"1" help:"How many targets or keywords share the load."`
	Rate        int            `placeholder:"N" help:"Send this many requests a second, and count latency from when each was due."`
	Batch       int            `placeholder:"N" help:"Send the writes this many at a time through POST /batch. --requests and --rate still count writes."`
	Timeout     time.Duration  `default:"30s" help:"How long to wait for one reply."`
	JSON        bool           `name:"json" help:"Print the result as one JSON object."`
}

func (c *hammerCommand) options() hammer.Options {
	o := hammer.Options{Scenario: c.Scenario, Boards: c.Boards, Plan: hammer.Plan{
		URLs: c.URL, APIKey: c.APIKey, Requests: defaultRequests, Rate: c.Rate, Batch: c.Batch, Timeout: c.Timeout,
		Concurrency: min(defaultConcurrency, max(1, defaultBatchedWrites/max(1, c.Batch))),
	}}
	if c.Concurrency != nil {
		o.Concurrency = *c.Concurrency
	}
	if c.Duration != nil {
		o.Requests, o.Duration = 0, *c.Duration
	}
	if c.Requests != nil {
		o.Requests = *c.Requests
	}
	return o
}

// Validate makes kong refuse flags that are out of bounds.
func (c *hammerCommand) Validate() error {
	if c.Duration != nil && *c.Duration == 0 {
		return errors.New("--duration must be above 0")
	}
	return c.options().Validate()
}

// Run prints the report, and fails if a count is wrong or a request failed.
func (c *hammerCommand) Run(ctx context.Context, _ *slog.Logger) error {
	o := c.options()
	progress := hammerProgress{plan: o.Plan, redraw: term.IsTerminal(int(os.Stderr.Fd()))}
	o.Stage, o.Progress = progress.stage, progress.update
	report, err := hammer.Hammer(ctx, o)
	if report == nil {
		return err
	}
	return errors.Join(c.print(report), report.Err(), err)
}

func (c *hammerCommand) print(report *hammer.Report) error {
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	_, err := fmt.Print(report)
	return err
}

// hammerProgress keeps standard error up to date.
type hammerProgress struct {
	plan   hammer.Plan
	redraw bool
	logged time.Duration
}

const clearLine = "\r\x1b[K"

func (p *hammerProgress) stage(doing string) {
	if p.redraw {
		doing = clearLine + doing
	}
	fmt.Fprintln(os.Stderr, doing)
}

func (p *hammerProgress) update(ended int64, elapsed time.Duration) {
	done := min(1, elapsed.Seconds()/p.plan.Duration.Seconds())
	if p.plan.Requests > 0 {
		done = float64(ended) / float64(p.plan.Requests)
	}
	line := fmt.Sprintf("%3.0f%%  %d requests, %.0f per second", 100*done, ended, float64(ended)/elapsed.Seconds())
	switch {
	case p.redraw:
		fmt.Fprint(os.Stderr, clearLine, line)
	case elapsed-p.logged >= logProgressEvery:
		p.logged = elapsed
		fmt.Fprintln(os.Stderr, line)
	}
}
