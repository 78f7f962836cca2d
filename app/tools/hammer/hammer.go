package hammer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	maxBoards = 100_000
	// afterRunTimeout bounds reading the counts, and again removing the targets.
	afterRunTimeout = 10 * time.Minute
)

// Options describes one load test.
type Options struct {
	Plan
	Scenario string
	// Boards is how many targets or keywords share the load.
	Boards int
	// Stage, if set, is told what the test is about to do.
	Stage func(doing string)
}

// Validate names the first setting that is out of bounds.
func (o Options) Validate() error {
	if scenarios[o.Scenario] == nil {
		return fmt.Errorf("--scenario must be one of %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	if o.Batch > 0 && slices.ContainsFunc(scenarios[o.Scenario], func(a action) bool { return a.batchAction() == "" }) {
		return fmt.Errorf("--batch does not work with --scenario %s: a batch cannot carry toggles, reads or searches", o.Scenario)
	}
	if o.Boards < 1 || o.Boards > maxBoards {
		return fmt.Errorf("--boards must be from 1 to %d", maxBoards)
	}
	return o.Plan.Validate()
}

// Hammer runs a load test on targets of its own, and removes them whatever
// happens. If ctx ends during the load, what was sent until then is checked.
// A report can come with an error, such as a failure to clean up; whether the
// servers passed is for [Report.Err] to say.
func Hammer(ctx context.Context, o Options) (report *Report, err error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	servers, err := o.servers()
	if err != nil {
		return nil, err
	}
	if o.Stage == nil {
		o.Stage = func(string) {}
	}
	calls, name := api{o.Plan, servers}, "hammer-"+strings.ToLower(rand.Text()[:10])
	if err := calls.probe(ctx, "/boards/"+name); err != nil {
		return nil, err
	}
	var h loadTest = hammer{calls, newScenario(name, o)}
	if o.Scenario == voteScenario {
		h = newVoteTest(calls, name, o.Boards)
	}

	o.Stage("creating " + name + "-*")
	defer func() {
		o.Stage("removing " + name + "-*")
		ctx, cancel := afterRun(ctx)
		defer cancel()
		if failure := h.remove(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("removing %s-*, of which some may be left: %w", name, failure))
		}
	}()
	if err := h.create(ctx); err != nil {
		return nil, fmt.Errorf("creating the targets: %w", err)
	}
	stats, err := Drive(ctx, o.Plan, h)
	if err != nil {
		return nil, err
	}
	report = &Report{Stats: stats, options: o, interrupted: ctx.Err() != nil}
	o.Stage("reading the counts")
	checkCtx, cancel := afterRun(ctx)
	defer cancel()
	if err := h.check(checkCtx, report); err != nil {
		return nil, fmt.Errorf("reading the counts after %d requests, of which %d failed: %w", stats.Sent, stats.Failed(), err)
	}
	return report, nil
}

// afterRun gives a context for work that must go on after an interruption.
func afterRun(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), afterRunTimeout)
}

// loadTest is a Script with the steps before and after its run.
type loadTest interface {
	Script
	create(ctx context.Context) error
	check(ctx context.Context, report *Report) error
	remove(ctx context.Context) error
}

// hammer is the loadTest of the scenarios on boards, comments and keywords.
type hammer struct {
	api
	*scenario
}

func (h hammer) create(ctx context.Context) error {
	if h.expectations[searches] != nil {
		return nil
	}
	err := h.each(ctx, int(h.boards), func(i int) Request {
		return Request{Method: http.MethodPut, Path: h.path(boardLikes, int64(i))}
	}, nil)
	if err != nil {
		return err
	}
	err = h.each(ctx, len(h.expectations[commentLikes]), func(i int) Request {
		return Request{Method: http.MethodPut, Path: h.path(commentLikes, int64(i)), Body: `{"board_id":"` + h.id(int64(i)) + `"}`}
	}, nil)
	if err != nil || h.unlikers == 0 {
		return err
	}
	// Each board gets one like that stays: a count that fell too far could
	// otherwise hide behind a floor of zero.
	for board := range h.boards {
		h.expectations[boardLikes][board].add(h.unlikers+1, h.unlikers+1)
	}
	like := unlike
	like.method = http.MethodPut
	return h.each(ctx, int((h.unlikers+1)*h.boards), func(i int) Request {
		return h.request(like, int64(i)%h.boards, int64(i))
	}, nil)
}

// check compares each stored count with its expectation. Comparing only the totals
// would let a lost write on one board cancel a doubled one on another.
func (h hammer) check(ctx context.Context, report *Report) error {
	for k := range kindCount {
		field := [kindCount]string{"like_count", "view_count", "like_count", "count"}[k]
		stored := make([]int64, len(h.expectations[k]))
		err := h.each(ctx, len(stored), func(i int) Request {
			return Request{Method: http.MethodGet, Path: h.path(k, int64(i))}
		}, func(i int, body []byte) error {
			var fields map[string]json.RawMessage
			if json.Unmarshal(body, &fields) != nil || json.Unmarshal(fields[field], &stored[i]) != nil {
				return fmt.Errorf("the reply for %s has no %s", h.path(k, int64(i)), field)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for i, count := range stored {
			report.compare(&h.expectations[k][i], count)
		}
	}
	return nil
}

// remove deletes the keywords, or the boards, which take their comments along.
func (h hammer) remove(ctx context.Context) error {
	k := boardLikes
	if h.expectations[searches] != nil {
		k = searches
	}
	return h.each(ctx, int(h.boards), func(i int) Request {
		return Request{Method: http.MethodDelete, Path: h.path(k, int64(i))}
	}, nil)
}
