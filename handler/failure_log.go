package handler

import (
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
)

// maxRuns bounds the causes that are told apart. Any more are counted by their code alone.
const maxRuns = 64

// logRule says how requests that fail with one code are logged.
type logRule struct {
	level slog.Level
	// every is the least time between two lines.
	every time.Duration
	// byCause gives each cause its own lines, so that a common one does not hide a rare one.
	byCause bool
}

// logRules leaves out the codes of one caller's mistakes, which its reply explains.
var logRules = map[string]logRule{
	"internal":          {level: slog.LevelError},
	"store_unavailable": {level: slog.LevelError, every: time.Second},
	"outcome_unknown":   {level: slog.LevelError, every: time.Second},
	"lock_timeout":      {level: slog.LevelWarn, every: 10 * time.Second},
	"overloaded":        {level: slog.LevelWarn, every: 10 * time.Second},
	"unauthenticated":   {level: slog.LevelWarn, every: 10 * time.Second, byCause: true},
	"rate_limited":      {level: slog.LevelWarn, every: 10 * time.Second, byCause: true},
	// Clients that time out can be the first sign of a slow store.
	"client_gone": {level: slog.LevelInfo, every: 10 * time.Second},
}

// failureLog logs failed requests at a bounded rate.
type failureLog struct {
	log  *slog.Logger
	mu   sync.Mutex
	runs map[runKey]run
}

type runKey struct{ code, cause string }

// run is the failures of one kind since the last that was logged.
type run struct {
	logged time.Time
	count  int
}

// add logs the request, unless one like it was logged too recently.
func (f *failureLog) add(c *gin.Context, call *call) {
	rule, logged := logRules[call.code]
	if !logged {
		return
	}
	key, cause := runKey{code: call.code}, call.err.Error()
	if rule.byCause {
		cause, _, _ = strings.Cut(cause, ` "`) // What follows is the caller's text, and may name a member.
		key.cause = cause
	}
	count := f.due(key, rule.every)
	if count == 0 {
		return
	}
	fields := []any{
		"request_id", call.id, "method", c.Request.Method, "route", c.FullPath(), "code", call.code,
		"count", count, "took", time.Since(call.arrived),
	}
	if call.code == "lock_timeout" {
		// had_lock is true if the request held the Redis lock, and so timed out waiting for
		// PostgreSQL.
		fields = append(fields, "kind", call.target.Kind, "target", call.target.ID, "had_lock", call.write.Result.HadLock)
	}
	f.log.Log(call.ctx, rule.level, "request failed", append(fields, "error", cause)...)
}

// due counts a failure. It gives how many its line stands for, or 0 if it is to have none.
func (f *failureLog) due(key runKey, every time.Duration) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.runs[key]; !known && len(f.runs) >= maxRuns {
		key.cause = ""
	}
	r := f.runs[key]
	r.count++
	if time.Since(r.logged) < every {
		f.runs[key] = r
		return 0
	}
	f.runs[key] = run{logged: time.Now()}
	return r.count
}
