package handler

import (
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
)

const (
	// requestIDHeader is X-Request-ID as net/http spells it.
	requestIDHeader   = "X-Request-Id"
	maxRequestIDBytes = 128
)

// Outcome describes a finished request, or one write of a batch. No field holds
// a caller's text, so each can be a metric's label.
type Outcome struct {
	// Route is the pattern that matched. Where none did, it is "none", and Method is OPTIONS or "other".
	Method, Route string
	Status        int
	// Code is the problem's, or empty.
	Code string
	Took time.Duration
	// Action names a reaction's or a view's effect, and is empty for any other request.
	Action string
	// InBatch marks one write of a batch, which has only an Action and a Code. The batch has an Outcome of its own.
	InBatch bool
}

var actions = [...]string{model.React: "react", model.Unreact: "unreact", model.Toggle: "toggle", model.View: "view"}

// requestID is the caller's, if that is safe to log and to send back, or else a new one.
func requestID(r *http.Request) string {
	if given := r.Header[requestIDHeader]; len(given) > 0 {
		if id := given[0]; id != "" && len(id) <= maxRequestIDBytes && !strings.ContainsFunc(id, oddInRequestID) {
			return id
		}
	}
	var random [8]byte
	var text [16]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(text[:], random[:])
	return string(text[:])
}

func oddInRequestID(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune("-_.:;=+/@|", r)
}

// observer reports requests to the log and the metrics.
type observer struct {
	onReply  func(Outcome)
	log      *slog.Logger
	failures failureLog
}

func newObserver(onReply func(Outcome), log *slog.Logger) *observer {
	return &observer{onReply: onReply, log: log, failures: failureLog{log: log, runs: map[runKey]run{}}}
}

// wroteInBatch reports one write of a batch to the metrics, which would otherwise see only the batch's 200.
func (o *observer) wroteInBatch(effect model.Effect, code string) {
	if o.onReply != nil {
		o.onReply(Outcome{Action: actions[effect], Code: code, InBatch: true})
	}
}

// finished reports a finished request to the metrics and the debug log.
func (o *observer) finished(c *gin.Context, call *call) {
	debug := o.log.Enabled(call.ctx, slog.LevelDebug)
	if o.onReply == nil && !debug {
		return
	}
	outcome := Outcome{Method: c.Request.Method, Route: c.FullPath(), Status: c.Writer.Status(), Code: call.code, Took: time.Since(call.arrived)}
	if call.write.Target.ID != "" {
		outcome.Action = actions[call.write.Effect]
	}
	if outcome.Route == "" {
		outcome.Route = "none"
		if outcome.Method != http.MethodOptions {
			outcome.Method = "other"
		}
	}
	if o.onReply != nil {
		o.onReply(outcome)
	}
	if debug {
		// Members and addresses stay out, so that erasing a member need not reach into logs.
		o.log.Debug("request", "request_id", call.id, "method", outcome.Method, "route", outcome.Route,
			"target", call.target.ID, "status", outcome.Status, "code", outcome.Code, "took", outcome.Took)
	}
}
