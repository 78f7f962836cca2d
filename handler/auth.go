package handler

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/token"
	"github.com/likelock/likelock/handler/visitor"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// AccessRules says who may call.
type AccessRules struct {
	APIKeys []string
	// Tokens is nil if none are accepted.
	Tokens *token.Verifier
	// Guests is nil if there are none. GuestLimiter is how many one address may become.
	Guests       *token.Guests
	GuestLimiter *limit.Limiter
	// Public lists the groups of routes that need no credential.
	Public []string
	// TargetRankings is "members" or "public" if others than the backend may read the rankings of targets.
	TargetRankings string
	// Origins are the sites whose pages may call, as browsers spell them, or "*".
	Origins []string
	// Addresses finds where a request comes from, and Robots whether a person made it.
	Addresses *visitor.Addresses
	Robots    *visitor.Robots
	// Limiter is nil if there is no rate limit.
	Limiter *limit.Limiter
	// ViewLimiter is the same for views, which have an allowance of their own.
	ViewLimiter *limit.Limiter
}

// access says who may call a route. The application's backend, which has the API
// key, may call all. A member's token may call all but accessBackend. The last
// three are groups of routes that --public can open to everyone.
type access string

const (
	accessBackend access = ""
	accessMember  access = "member"
	// accessAnyone needs no credential.
	accessAnyone access = "anyone"
	// accessPerWrite lets anyone call who may make some write. The route judges and counts each of its writes.
	accessPerWrite access = "writes"
	accessReads    access = "reads"
	accessViews    access = "views"
	accessSearches access = "searches"
)

// PublicRoutes is what AccessRules.Public may hold.
func PublicRoutes() []string {
	return []string{string(accessReads), string(accessViews), string(accessSearches)}
}

func (a *AccessRules) isPublic(access access) bool { return slices.Contains(a.Public, string(access)) }

func (a *AccessRules) targetRankings() access {
	return map[string]access{"members": accessMember, "public": accessAnyone}[a.TargetRankings]
}

// allow authenticates the request, reads it, and finds its member.
func (a *AccessRules) allow(access access, body bodyLimit) gin.HandlerFunc {
	public := a.isPublic(access) || access == accessAnyone || (access == accessPerWrite && a.isPublic(accessViews))
	return step(func(c *gin.Context, call *call) error {
		credential, sent := bearer(c.Request)
		if call.caller.Backend = a.isAPIKey(credential); !call.caller.Backend {
			// A bad credential is refused on a public route too, so that its sender finds out.
			if sent || !public {
				if err := a.authenticate(c, call, credential); err != nil {
					return err
				}
			}
			call.caller.Address = a.Addresses.Of(c.Request, !call.hasToken() || call.caller.Guest)
			if err := a.admit(c, call, access); err != nil {
				return err
			}
			if access == accessBackend {
				return forbidden("this route needs the API key; a member's token is not enough")
			}
			call.caller.Automated = (access == accessViews || access == accessSearches) && a.Robots.Sent(c.Request)
		}
		if err := call.read(c, body); err != nil {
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

func (a *AccessRules) isAPIKey(credential string) bool {
	matches := 0
	for _, key := range a.APIKeys {
		matches |= subtle.ConstantTimeCompare([]byte(credential), []byte(key))
	}
	return matches == 1
}

// authenticate takes the member from a credential that is no API key.
func (a *AccessRules) authenticate(c *gin.Context, call *call, credential string) error {
	var (
		identity token.Identity
		err      error
	)
	switch {
	case a.Guests != nil && token.IsGuests(credential):
		identity, err = a.Guests.Verify(call.ctx, credential)
	case a.Tokens == nil && a.Guests == nil:
		err = errors.New("send a valid API key as Authorization: Bearer <key>")
	case a.Tokens == nil || credential == "":
		err = errors.New("send an API key or a member's token as Authorization: Bearer <credential>")
	default:
		identity, err = a.Tokens.Verify(call.ctx, credential)
	}
	if errors.Is(err, token.ErrKeysUnavailable) || errors.Is(err, model.ErrUnavailable) {
		return err
	}
	if err != nil {
		return unauthenticated(c, err.Error())
	}
	call.caller.Member, call.caller.Guest, call.tokenExpires = identity.Member, identity.Guest, identity.Expires
	return nil
}

// admit counts a request against its caller's rate limit. A batch counts its writes later, so it is refused
// here only if none of them could be allowed. Its body is then neither read nor parsed.
func (a *AccessRules) admit(c *gin.Context, call *call, route access) (refusal error) {
	if route == accessPerWrite {
		if !a.ViewLimiter.IsSpent(limitKey(call, accessViews)) || (call.hasToken() && !a.Limiter.IsSpent(limitKey(call, accessMember))) {
			return nil
		}
		route = accessViews
	}
	_, refusal = a.limit(c, call, route, 1)
	return refusal
}

// limitKey names a caller's allowance: that of the token's member, or else of the caller's address.
func limitKey(call *call, access access) string {
	key := "address:" + call.caller.Address
	if call.hasToken() {
		key = "member:" + call.caller.Member
	}
	if access == accessViews {
		return "views of " + key
	}
	return key
}

// limit counts n requests against the token's member, or else the caller's
// address. It gives how many may go on, and the refusal for the rest.
func (a *AccessRules) limit(c *gin.Context, call *call, access access, n int) (allowed int, refusal error) {
	limiter, what := a.Limiter, "requests"
	if access == accessViews {
		limiter, what = a.ViewLimiter, "views"
	}
	if limiter == nil || call.caller.Backend || n == 0 {
		return n, nil
	}
	kind := "address"
	if call.hasToken() {
		kind = "member"
	}
	taken, wait := limiter.Take(call.ctx, limitKey(call, access), int64(n))
	if wait == 0 {
		return n, nil
	}
	return int(taken), rateLimited(c, wait, "one %s may send %d %s in %s", kind, limiter.Requests, what, limiter.Window)
}

func rateLimited(c *gin.Context, wait time.Duration, format string, args ...any) error {
	c.Header("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
	return &problem{http.StatusTooManyRequests, "rate_limited", fmt.Sprintf(format, args...)}
}

// actFor makes member the request's member, if the caller may name it.
func (call *call) actFor(member string) error {
	switch {
	case call.caller.Member == member:
	case call.hasToken():
		return forbidden("a token acts only for the member that it names")
	case !call.caller.Backend:
		return forbidden("a caller with no credential may not name a member")
	case call.caller.Member != "":
		return model.InvalidError("the request names two different members")
	}
	call.caller.Member = member
	return nil
}

func unauthenticated(c *gin.Context, detail string) error {
	c.Header("WWW-Authenticate", "Bearer")
	return &problem{http.StatusUnauthorized, "unauthenticated", detail}
}

func forbidden(detail string) error { return &problem{http.StatusForbidden, "forbidden", detail} }
