package handler

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/token"
	"github.com/likelock/likelock/service"
)

// Access says who may call without the API key. The zero value admits nobody.
type Access struct {
	// Tokens is nil if none are accepted.
	Tokens *token.Verifier
	// Public lists the marks that need no credential.
	Public []string
	// Origins are the sites whose pages may call, as browsers spell them, or "*".
	Origins        []string
	TrustedProxies []netip.Prefix
	// Limiter is nil if there is no rate limit.
	Limiter *service.Limiter
}

// mark says who may call a route, besides the application's backend.
type mark string

const (
	backendOnly  mark = ""
	markMember   mark = "member"
	markReads    mark = "reads"
	markViews    mark = "views"
	markSearches mark = "searches"
)

// PublicMarks is what Access.Public may hold.
func PublicMarks() []string {
	return []string{string(markReads), string(markViews), string(markSearches)}
}

// caller is who sent a request.
type caller struct {
	// backend says that it has an API key.
	backend bool
	// address is where a caller without the API key is: an IPv4 address, or an IPv6 /64.
	address string
	// expires is when the caller's token ends, and zero if it has none.
	expires time.Time
}

func (c caller) hasToken() bool { return !c.expires.IsZero() }

// allow authenticates the request, reads it, and finds its member.
func (h *handler) allow(mark mark) gin.HandlerFunc {
	public := slices.Contains(h.Public, string(mark))
	return h.step(func(c *gin.Context, call *call) error {
		credential, sent := bearer(c.Request)
		if call.caller.backend = h.isAPIKey(credential); !call.caller.backend {
			// A bad credential is refused on a public route too, so that its sender finds out.
			if sent || !public {
				if err := h.authenticate(c, call, credential); err != nil {
					return err
				}
			}
			call.caller.address = clientAddress(c.Request, h.TrustedProxies)
			if err := h.limit(c, call); err != nil {
				return err
			}
			if mark == backendOnly {
				return forbidden("this route needs the API key; a member's token is not enough")
			}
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

// bearer is the credential, if its scheme is Bearer. sent says whether there is one of any scheme.
func bearer(r *http.Request) (credential string, sent bool) {
	values := r.Header["Authorization"]
	if len(values) == 0 || values[0] == "" {
		return "", false
	}
	scheme, credential, _ := strings.Cut(values[0], " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", true
	}
	return strings.TrimLeft(credential, " "), true
}

func (h *handler) isAPIKey(credential string) bool {
	matches := 0
	for _, key := range h.APIKeys {
		matches |= subtle.ConstantTimeCompare([]byte(credential), []byte(key))
	}
	return matches == 1
}

// authenticate takes the member from a credential that is no API key.
func (h *handler) authenticate(c *gin.Context, call *call, credential string) error {
	switch {
	case h.Tokens == nil:
		return unauthenticated(c, "send a valid API key as Authorization: Bearer <key>")
	case credential == "":
		return unauthenticated(c, "send an API key or a member's token as Authorization: Bearer <credential>")
	}
	identity, err := h.Tokens.Verify(call.ctx, credential)
	if errors.Is(err, token.ErrKeysUnavailable) {
		return err
	}
	if err != nil {
		return unauthenticated(c, err.Error())
	}
	if err := service.CheckID("member", identity.Subject); err != nil {
		return unauthenticated(c, "the token's sub is not usable: "+err.Error())
	}
	call.member, call.caller.expires = identity.Subject, identity.Expires
	return nil
}

// limit counts the request against its token's member, or else its address.
func (h *handler) limit(c *gin.Context, call *call) error {
	if h.Limiter == nil {
		return nil
	}
	kind, who := "address", call.caller.address
	if call.caller.hasToken() {
		kind, who = "member", call.member
	}
	wait := h.Limiter.Take(call.ctx, kind+":"+who)
	if wait == 0 {
		return nil
	}
	c.Header("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
	return &problem{http.StatusTooManyRequests, "rate_limited",
		fmt.Sprintf("one %s may send %d requests in %s", kind, h.Limiter.Requests, h.Limiter.Window)}
}

// actFor makes member the request's member, if the caller may name it.
func (call *call) actFor(member string) error {
	switch {
	case call.member == member:
	case call.caller.hasToken():
		return forbidden("a token acts only for the member in its sub")
	case !call.caller.backend:
		return forbidden("a caller with no credential may not name a member")
	case call.member != "":
		return service.InvalidError("the request names two different members")
	}
	call.member = member
	return nil
}

func unauthenticated(c *gin.Context, detail string) error {
	c.Header("WWW-Authenticate", "Bearer")
	return &problem{http.StatusUnauthorized, "unauthenticated", detail}
}

func forbidden(detail string) error { return &problem{http.StatusForbidden, "forbidden", detail} }
