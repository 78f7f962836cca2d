package hammer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Report is the result of a load test.
type Report struct {
	*Stats
	// Expected and Actual are sums over every count that the test watched.
	Expected, Actual int64

	options     Options
	interrupted bool
	counts      int
	// Counts that are not as expected, by cause.
	wrong, misreported, undecided int
}

// compare judges one stored count. Each write of unknown outcome can excuse a
// difference of one, but an excused count is not called exact.
func (r *Report) compare(t *expectation, stored int64) {
	expected, reported, unknown := t.expected.Load(), t.reported.Load(), t.unknown.Load()
	r.counts++
	r.Expected += expected
	r.Actual += stored
	// Only unlikes and toggles can lower a count.
	lowest := expected
	if actions := scenarios[r.options.Scenario]; slices.Contains(actions, unlike) || slices.Contains(actions, toggle) {
		lowest -= unknown
	}
	switch {
	case stored < lowest || stored > expected+unknown:
		r.wrong++
	case stored != expected:
		r.undecided++
	case reported != expected && unknown == 0:
		r.misreported++
	}
}

// Exact reports whether every stored count is the one that the replies call for.
func (r *Report) Exact() bool { return r.wrong+r.misreported+r.undecided == 0 }

func (r *Report) verdict() string {
	switch {
	case r.wrong > 0:
		return fmt.Sprintf("WRONG: %d of %d counts differ from what the replies call for", r.wrong, r.counts)
	case r.misreported > 0:
		return fmt.Sprintf("WRONG: for %d of %d counts, the changes that replies reported do not add up", r.misreported, r.counts)
	case r.undecided > 0:
		return fmt.Sprintf("undecided: %d requests of unknown outcome can explain the difference", r.Unknown())
	default:
		return "exact"
	}
}

// Err says why the test did not pass, or is nil.
func (r *Report) Err() error {
	var reasons []string
	if !r.Exact() {
		reasons = append(reasons, fmt.Sprintf("expected %d, stored %d (%s)", r.Expected, r.Actual, r.verdict()))
	}
	if r.Failed() > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of %d requests failed", r.Failed(), r.Sent))
	}
	if r.interrupted {
		reasons = append(reasons, "interrupted")
	}
	if reasons == nil {
		return nil
	}
	return errors.New(strings.Join(reasons, "; "))
}

// Millis gives d in milliseconds, to the microsecond.
func Millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// MarshalJSON gives the object that `hammer --json` prints.
func (r *Report) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Sent      int64   `json:"sent"`
		OK        int64   `json:"ok"`
		Failed    int64   `json:"failed"`
		Expected  int64   `json:"expected"`
		Actual    int64   `json:"actual"`
		Exact     bool    `json:"exact"`
		PerSecond float64 `json:"per_second"`
		P50       float64 `json:"p50_ms"`
		P99       float64 `json:"p99_ms"`
		Max       float64 `json:"max_ms"`
	}{
		r.Sent, r.OK, r.Failed(), r.Expected, r.Actual, r.Exact(), math.Round(r.PerSecond()*10) / 10,
		Millis(r.Percentile(50)), Millis(r.Percentile(99)), Millis(r.Max),
	})
}

// String gives the report as `hammer` prints it.
func (r *Report) String() string {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-12s%s\n", label, fmt.Sprintf(format, args...))
	}
	o := r.options
	line("scenario", "%s (boards %d, concurrency %d, servers %d)", o.Scenario, o.Boards, o.Concurrency, len(o.URLs))
	if o.Batch > 0 {
		line("batch", "%d writes to a call; each write counts as a request below", o.Batch)
	}
	line("requests", "%d sent, %d ok, %d failed in %.2f s", r.Sent, r.OK, r.Failed(), r.Elapsed.Seconds())
	if r.Behind > 0 {
		line("behind", "%d more fell due but were never sent: the rate was not reached", r.Behind)
	}
	line("throughput", "%.0f per second", r.PerSecond())
	line("latency", "p50 %.2f ms, p90 %.2f ms, p99 %.2f ms, max %.2f ms",
		Millis(r.Percentile(50)), Millis(r.Percentile(90)), Millis(r.Percentile(99)), Millis(r.Max))
	for _, status := range slices.Sorted(maps.Keys(r.ByStatus)) {
		label, special := map[int]string{NotSent: "not sent", NoReply: "no reply"}[status]
		if !special {
			label = "status " + strconv.Itoa(status)
		}
		line(label, "%s", strings.TrimSpace(fmt.Sprintf("%d  %s", r.ByStatus[status], r.Causes[status])))
	}
	line("count", "expected %d, stored %d: %s", r.Expected, r.Actual, r.verdict())
	return b.String()
}
