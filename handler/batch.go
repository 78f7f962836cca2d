package handler

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write"
)

// The most writes in a batch, with the API key and without.
const (
	maxBackendWrites = 1000
	maxOtherWrites   = 100
)

var batchBody = bodyLimit{backend: 1 << 20, others: 64 << 10}

var effects = map[string]model.Effect{"react": model.React, "unreact": model.Unreact, "view": model.View}

// batchRoutes takes many writes in one call.
type batchRoutes struct {
	writer    *write.Writer
	kinds     *targets.Kinds
	access    *AccessRules
	announcer *live.Announcer
}

func (b batchRoutes) apply(c *gin.Context, call *call) error {
	call.anyKind = true
	writes, err := b.parse(call)
	if len(writes) == 0 {
		// A call that has no write to count is counted itself. It uses up both allowances,
		// so that a flood of such calls is soon refused unread.
		_, asRequest := b.access.limit(c, call, accessMember, 1)
		_, asView := b.access.limit(c, call, accessViews, 1)
		err = cmp.Or(asRequest, asView, err)
	}
	if err != nil {
		return err
	}
	b.admit(c, call, writes)
	b.writer.ApplyAll(call.ctx, writes)

	body := append(make(object, 0, 48*len(writes)), `{"results":[`...)
	for _, w := range writes {
		code, err := "", w.Result.Err
		if err == nil || (!model.NotApplied(err) && !errors.As(err, new(*problem))) {
			b.announcer.Written(w.Target)
		}
		if body = append(body.next(), '{'); err == nil {
			body = appendResult(body, w).end()
		} else {
			call.target = w.Target // for the log
			p := call.report(c, err)
			code, body = p.Code, body.number("status", int64(p.Status)).text("code", p.Code).text("detail", p.Detail).end()
		}
		call.observer.wroteInBatch(w.Effect, code)
	}
	call.target, call.err, call.code = model.Target{}, nil, ""
	replyRaw(c, append(body, "]}"...))
	return nil
}

func appendResult(body object, w *model.Write) object {
	if body = body.number("status", http.StatusOK); w.IsView() {
		return body.flag("counted", w.Result.Changed).number("count", w.Result.Views)
	}
	body = body.flag("changed", w.Result.Changed)
	reaction, _ := w.Result.Spec.Reaction(w.Reaction) // An emoji is public, also if its kind takes none any more.
	if w.Caller.Backend || !reaction.Private {
		body = body.number("count", w.Result.Counts[w.Reaction])
	}
	return body
}

// admit counts the writes against the caller's rate limits, and gives an error to each that it may not make.
func (b batchRoutes) admit(c *gin.Context, call *call, writes []*model.Write) {
	byAccess := map[access][]*model.Write{}
	for _, w := range writes {
		access := accessMember
		if w.IsView() {
			access = accessViews
		}
		byAccess[access] = append(byAccess[access], w)
		switch {
		case call.caller.Backend:
		case !call.hasToken() && !b.access.isPublic(access):
			w.Result.Err = &problem{http.StatusUnauthorized, "unauthenticated", "this write needs an API key or a member's token"}
		case w.Caller.Member != call.caller.Member:
			w.Result.Err = forbidden("only the API key may name another member")
		case !w.At.IsZero():
			w.Result.Err = forbidden("only the API key may date a reaction")
		}
	}
	if views := byAccess[accessViews]; len(views) > 0 && !call.caller.Backend && b.access.Robots.Sent(c.Request) {
		for _, w := range views {
			w.Caller.Automated = true
		}
	}
	for access, writes := range byAccess {
		allowed, refusal := b.access.limit(c, call, access, len(writes))
		for _, w := range writes[allowed:] {
			w.Result.Err = cmp.Or(w.Result.Err, refusal)
		}
	}
}
