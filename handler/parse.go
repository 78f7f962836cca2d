package handler

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// pathPart is the part of the path that the route calls param.
func pathPart(c *gin.Context, param, what string) (string, error) {
	// net/url keeps the raw path only where it differs from the usual encoding.
	// Without one, Gin has routed on the path as already decoded.
	if c.Request.URL.RawPath == "" {
		return c.Param(param), nil
	}
	text, err := url.PathUnescape(c.Param(param))
	if err != nil {
		return "", model.Invalidf("the %s is not percent-encoded properly", what)
	}
	return text, nil
}

// pathID is the route's id, which what names.
func pathID(c *gin.Context, what string) (string, error) {
	id, err := pathPart(c, "id", what+" id")
	return id, cmp.Or(err, model.CheckID(what, id))
}

// parsePath makes the step that reads the kind of a route for any kind, and its id and its reaction if it has them.
func parsePath(kinds *targets.Kinds) stepFunc {
	return func(c *gin.Context, call *call) error {
		kind, err := pathPart(c, "kind", "kind")
		call.target.Kind, call.anyKind = model.Kind(kind), true
		err = cmp.Or(err, model.CheckKind(kind))
		if _, has := c.Params.Get("id"); has && err == nil {
			call.target.ID, err = pathID(c, kind)
		}
		if _, has := c.Params.Get("name"); !has || err != nil {
			return err
		}
		name, err := pathPart(c, "name", "reaction")
		if err == nil {
			call.reaction, err = kinds.ParseReaction(call.ctx, call.target.Kind, name)
		}
		return err
	}
}

// takes makes a step that refuses every parameter but member_id and those named.
// One whose name ends in "..." may be repeated.
// It also refuses a body with any field, unless "body" is among the names.
func takes(names ...string) gin.HandlerFunc { return takesOnly(append(names, "member_id")...) }

// takesOnly is takes for a route that makes no use of member_id. On a list, a caller would take that for a filter, and get everyone's items.
func takesOnly(names ...string) gin.HandlerFunc {
	hasBody := slices.Contains(names, "body")
	names = slices.DeleteFunc(names, func(name string) bool { return name == "body" })
	repeatable := map[string]bool{"member_id": true}
	for i := range names {
		if name, repeats := strings.CutSuffix(names[i], "..."); repeats {
			names[i], repeatable[name] = name, true
		}
	}
	return step(func(_ *gin.Context, call *call) error {
		for name, values := range call.query {
			if !slices.Contains(names, name) {
				return model.Invalidf("this route has no parameter %.40q; it takes %s", name, cmp.Or(strings.Join(names, ", "), "none"))
			}
			if len(values) > 1 && !repeatable[name] {
				return model.Invalidf("the parameter %s may be given only once", name)
			}
		}
		if hasBody || len(call.body) == 0 {
			return nil
		}
		return call.decode(&struct{}{})
	})
}

// parseTarget reads the id of a board's or a comment's own route.
func parseTarget(kind model.Kind) stepFunc {
	return func(c *gin.Context, call *call) (err error) {
		call.target.Kind, call.reaction = kind, model.Like
		call.target.ID, err = pathID(c, string(kind))
		return err
	}
}

// parseMember makes the member in the path the request's member.
func parseMember(c *gin.Context, call *call) error {
	member, err := pathID(c, "member")
	if err == nil {
		err = call.actFor(member)
	}
	return err
}

// namedMember is the member in the header or the query, or empty.
func namedMember(c *gin.Context, call *call) (member string, err error) {
	for _, names := range [][]string{c.Request.Header["X-Member-Id"], call.query["member_id"]} {
		for _, name := range names {
			switch {
			case name == "":
			case member != "" && name != member:
				return "", model.InvalidError("the request names two different members in X-Member-ID and member_id")
			default:
				member = name
			}
		}
	}
	if member == "" {
		return "", nil
	}
	return member, model.CheckID("member", member)
}

func requireMember(_ *gin.Context, call *call) error {
	if call.caller.Member == "" {
		return &problem{http.StatusBadRequest, "member_required", "name the member in the X-Member-ID header or the member_id parameter"}
	}
	return nil
}
