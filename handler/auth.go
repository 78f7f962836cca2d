package handler

import (
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service"
)

// mark says who may call a route, besides the application's backend.
type mark string

const (
	backendOnly  mark = ""
	markMember   mark = "member"
	markReads    mark = "reads"
	markViews    mark = "views"
	markSearches mark = "searches"
)

// caller is who sent a request.
type caller struct {
	// backend says that it has an API key.
	backend bool
	// address is where a caller without the API key is: an IPv4 address, or an IPv6 /64.
	address string
	// expires is when the caller's token ends, and zero if it has none.
	expires time.Time
}

// allow authenticates the request, reads it, and finds its member.
func (h *handler) allow(_ mark) gin.HandlerFunc {
	return h.step(func(c *gin.Context, call *call) error {
		if call.caller.backend = h.hasAPIKey(c.Request); !call.caller.backend {
			c.Header("WWW-Authenticate", "Bearer")
			return &problem{http.StatusUnauthorized, "unauthenticated", "send a valid API key as Authorization: Bearer <key>"}
		}
		if err := call.read(c); err != nil {
			return err
		}
		member, err := namedMember(c, call)
		if err != nil || member == "" {
			return err
		}
		return call.actFor(member)
	})
}

// actFor makes member the request's member.
func (call *call) actFor(member string) error {
	if call.member != "" && call.member != member {
		return service.InvalidError("the request names two different members")
	}
	call.member = member
	return nil
}

func (h *handler) hasAPIKey(r *http.Request) bool {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	matches := 0
	for _, key := range h.APIKeys {
		matches |= subtle.ConstantTimeCompare([]byte(credential), []byte(key))
	}
	return matches == 1 && strings.EqualFold(scheme, "Bearer")
}
