package bench

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

const wrkMarker = "summary:"

// wrkScript has wrk send one fixed like, which is its fastest path, and print
// requests, errors, and in microseconds the duration, p50 and p99.
const wrkScript = `
wrk.method = "PUT"
wrk.headers["Authorization"] = "Bearer ` + strategy.APIKey + `"
wrk.headers["X-Member-ID"] = "9e3779b97f4a7c15"
wrk.headers["Content-Length"] = "0"
function done(summary, latency)
	local e = summary.errors
	print("` + wrkMarker + `", summary.requests, e.connect + e.read + e.write + e.status + e.timeout,
		summary.duration, latency:percentile(50), latency:percentile(99))
end`

// runWrk loads a server with wrk, which runs only for whole seconds.
func runWrk(ctx context.Context, dir, url string, duration time.Duration) (s Sample, err error) {
	script := filepath.Join(dir, "like.lua")
	if err := os.WriteFile(script, []byte(wrkScript), 0o600); err != nil {
		return s, err
	}
	cmd := exec.CommandContext(ctx, wrk, "--threads", "1", "--connections", strconv.Itoa(connections),
		"--duration", strconv.Itoa(int(math.Ceil(duration.Seconds()))), "--script", script, url+"/api/v1/boards/1/like")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return s, fmt.Errorf("%w: %s", err, output)
	}
	_, summary, _ := strings.Cut(string(output), wrkMarker)
	var micros, p50, p99 float64
	if _, err := fmt.Sscan(summary, &s.Sent, &s.Failed, &micros, &p50, &p99); err != nil {
		return s, fmt.Errorf("reading the summary: %w: %s", err, output)
	}
	s.PerSecond, s.P50, s.P99 = float64(s.Sent-s.Failed)/micros*1e6, p50/1000, p99/1000
	s.GeneratorCPU = microsEach(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), s.Sent)
	return s, nil
}
