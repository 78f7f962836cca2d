package handler

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
)

// pathID is the route's id, which what names.
func pathID(c *gin.Context, what string) (string, error) {
	id := c.Param("id")
	// net/url keeps the raw path only where it differs from the usual encoding.
	// Without one, Gin has routed on the path as already decoded.
	if c.Request.URL.RawPath != "" {
		var err error
		if id, err = url.PathUnescape(id); err != nil {
			return "", model.Invalidf("the %s id is not percent-encoded properly", what)
		}
	}
	return id, model.CheckID(what, id)
}

func parseTarget(kind model.Kind) stepFunc {
	return func(c *gin.Context, call *call) (err error) {
		call.target.Kind = kind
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

// limit is the limit parameter, or fallback.
func (call *call) limit(fallback int) (int, error) {
	text := call.query.Get("limit")
	if text == "" {
		return fallback, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > model.MaxPageSize {
		return 0, model.Invalidf("limit must be a whole number from 1 to %d, not %.40q", model.MaxPageSize, text)
	}
	return limit, nil
}

func (call *call) paging() (model.Paging, error) {
	limit, err := call.limit(model.DefaultPageSize)
	return model.Paging{Cursor: call.query.Get("cursor"), Limit: limit}, err
}

// lookupIDs is the board and comment parameters, by kind.
func (call *call) lookupIDs() (map[model.Kind][]string, error) {
	ids, total := map[model.Kind][]string{}, 0
	for _, kind := range model.Kinds() {
		if named := call.query[string(kind)]; len(named) > 0 {
			ids[kind] = named
		}
		if total += len(ids[kind]); total > model.MaxLookup {
			return ids, model.Invalidf("one request may name at most %d ids", model.MaxLookup)
		}
		for _, id := range ids[kind] {
			if err := model.CheckID(string(kind), id); err != nil {
				return ids, err
			}
		}
	}
	return ids, nil
}

// decode reads the body, a JSON object, into a struct. An empty body leaves that as it is.
func (call *call) decode(into any) error {
	if !utf8.Valid(call.body) {
		return model.InvalidError("the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(call.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.As(err, new(model.InvalidError)):
		return err
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return model.Invalidf("the body must be a JSON object, not a JSON %s", mismatch.Value)
	case errors.As(err, &mismatch):
		return model.Invalidf("%s may not be a JSON %s", mismatch.Field, mismatch.Value)
	case err != nil:
		return model.Invalidf("the body is not the JSON expected: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	case !json.Valid(call.body):
		return model.InvalidError("the body goes on after its JSON object")
	}
	return nil
}

// boardField is a board's id in a body: a string, an integer read digit for digit, or null.
type boardField struct {
	// id is nil if the field is absent, and empty if it is null.
	id *string
}

var integer = regexp.MustCompile(`^-?[0-9]+$`)

func (f *boardField) UnmarshalJSON(raw []byte) error {
	f.id = new(string)
	switch {
	case string(raw) == "null":
		return nil
	case integer.Match(raw):
		*f.id = string(raw)
	case json.Unmarshal(raw, f.id) != nil:
		return model.Invalidf("board_id must be a string or an integer, not %.40s", raw)
	}
	return model.CheckID("board", *f.id)
}
