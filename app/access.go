package app

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/handler/token"
	"github.com/likelock/likelock/handler/visitor"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/limit"
)

const (
	minSecretBytes = 32
	maxRateWindow  = 24 * time.Hour
	// viewsPerRequest is the default --view-rate-limit, as a multiple of --rate-limit.
	viewsPerRequest = 5
)

// Access is the flags that admit callers without the API key.
type Access struct {
	JWTSecret   []string `name:"jwt-secret" placeholder:"SECRET" help:"Shared secret of members' tokens, of 32 bytes or more. Repeat it to rotate secrets."`
	JWKSURL     string   `name:"jwks-url" placeholder:"URL" help:"Where the public keys of members' tokens are published. Needs --jwt-issuer and --jwt-audience."`
	JWTIssuer   string   `name:"jwt-issuer" placeholder:"ISS" help:"What a token's iss must be."`
	JWTAudience []string `name:"jwt-audience" placeholder:"AUD" help:"What a token's aud must include. Repeat it to accept any of several."`

	JWTAudienceClaim string `name:"jwt-audience-claim" default:"aud" placeholder:"CLAIM" help:"Claim that holds the audience (${default}), such as client_id or azp."`
	JWTMemberClaim   string `name:"jwt-member-claim" default:"sub" placeholder:"CLAIM" help:"Claim that holds the member (${default})."`

	Guests         string   `default:"off" placeholder:"RATE" help:"How many guests one address may become, such as 5/24h, over all servers (${default})."`
	Public         []string `placeholder:"MARK" help:"What anyone may do with no credential: reads, views, searches."`
	TargetRankings string   `default:"backend" enum:"backend,members,public" help:"Who may read the rankings of targets: backend, members or public."`
	CORSOrigin     []string `name:"cors-origin" placeholder:"ORIGIN" help:"Site whose pages may call, as https://example.com, or * for all."`
	TrustedProxy   []string `placeholder:"CIDR" help:"Address or network of a proxy whose --address-header is believed."`
	AddressHeader  string   `default:"X-Forwarded-For" placeholder:"NAME" help:"Header in which a trusted proxy gives the visitor's address (${default}), such as X-Real-IP."`
	RateLimit      string   `default:"600/1m" help:"Requests per token member or anonymous address, over all servers, or off."`
	ViewRateLimit  string   `placeholder:"RATE" help:"The same for views, which do not count against --rate-limit (five times that)."`
}

// accessRules is Access, parsed.
type accessRules struct {
	origins []string
	proxies []netip.Prefix
	// Each rate is zero if there is no limit.
	rate, viewRate limit.Rate
	// guests is zero if there are none.
	guests limit.Rate
}

func (a *Access) acceptsTokens() bool { return len(a.JWTSecret) > 0 || a.JWKSURL != "" }

func (a *Access) takesGuests() bool { return cmp.Or(a.Guests, "off") != "off" }

func (a *Access) parseAccess() (rules accessRules, err error) {
	if err := a.checkTokens(); err != nil {
		return rules, err
	}
	for _, group := range a.Public {
		if groups := handler.PublicRoutes(); !slices.Contains(groups, group) {
			return rules, fmt.Errorf("--public takes %s, not %q", strings.Join(groups, ", "), group)
		}
	}
	if rules.origins, err = parseEach(a.CORSOrigin, parseOrigin); err != nil {
		return rules, err
	}
	if rules.proxies, err = parseEach(a.TrustedProxy, parseProxy); err != nil {
		return rules, err
	}
	switch {
	case !httpguts.ValidHeaderFieldName(a.AddressHeader):
		return rules, fmt.Errorf("--address-header must be the name of one header, like X-Real-IP, not %q", a.AddressHeader)
	case len(rules.proxies) == 0 && !strings.EqualFold(a.AddressHeader, "X-Forwarded-For"):
		return rules, errors.New("--address-header needs --trusted-proxy, since anyone else could make the header up")
	}
	if rules.guests, err = parseRate("--guests", a.Guests); err != nil {
		return rules, err
	}
	if rules.rate, err = parseRate("--rate-limit", a.RateLimit); err != nil {
		return rules, err
	}
	rules.viewRate = limit.Rate{Requests: viewsPerRequest * min(rules.rate.Requests, math.MaxInt64/viewsPerRequest), Window: rules.rate.Window}
	if a.ViewRateLimit != "" {
		rules.viewRate, err = parseRate("--view-rate-limit", a.ViewRateLimit)
	}
	return rules, err
}

func (a *Access) checkTokens() error {
	for _, secret := range a.JWTSecret {
		if len(secret) < minSecretBytes {
			return fmt.Errorf(`--jwt-secret needs at least %d bytes, and one has %d (a comma starts the next secret, unless written \,)`,
				minSecretBytes, len(secret))
		}
	}
	if !a.acceptsTokens() && (a.JWTIssuer != "" || len(a.JWTAudience) > 0) {
		return errors.New("--jwt-issuer and --jwt-audience need --jwt-secret or --jwks-url")
	}
	switch {
	case a.JWTAudienceClaim == "" || a.JWTMemberClaim == "" || slices.Contains(a.JWTAudience, ""):
		return errors.New("--jwt-audience, --jwt-audience-claim and --jwt-member-claim may not be empty")
	case a.JWTAudienceClaim != "aud" && len(a.JWTAudience) == 0:
		return errors.New("--jwt-audience-claim needs --jwt-audience, the value that the claim must have")
	case a.JWTMemberClaim != "sub" && !a.acceptsTokens():
		return errors.New("--jwt-member-claim needs --jwt-secret or --jwks-url")
	case a.JWKSURL == "":
		return nil
	}
	if u, err := url.Parse(a.JWKSURL); err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return errors.New("--jwks-url must be a URL like https://example.com/.well-known/jwks.json")
	}
	if a.JWTIssuer == "" || len(a.JWTAudience) == 0 {
		return errors.New("--jwks-url needs --jwt-issuer and --jwt-audience, since the same keys may sign tokens for other services")
	}
	return nil
}

func parseEach[T any](texts []string, parse func(string) (T, error)) (values []T, err error) {
	values = make([]T, len(texts))
	for i, text := range texts {
		if values[i], err = parse(strings.TrimSpace(text)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// parseOrigin spells an origin as browsers do: in lower case, with no slash and no default port.
func parseOrigin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	origin := strings.TrimSuffix(strings.ToLower(text), "/")
	u, err := url.Parse(origin)
	switch {
	case err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*"):
		return "", fmt.Errorf("--cors-origin must be like https://example.com, with no path or wildcard, or * alone, not %q", text)
	case strings.ContainsFunc(origin, func(r rune) bool { return r > unicode.MaxASCII }):
		return "", fmt.Errorf("--cors-origin needs the xn-- form of %q, which is what browsers send", text)
	}
	return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

func parseProxy(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("--trusted-proxy must be an IP address or a network like 10.0.0.0/8, not %q", text)
	}
	return network, nil
}

func parseRate(flag, text string) (limit.Rate, error) {
	if cmp.Or(text, "off") == "off" {
		return limit.Rate{}, nil
	}
	count, per, _ := strings.Cut(text, "/")
	if per == "s" || per == "m" || per == "h" {
		per = "1" + per
	}
	requests, err := strconv.ParseInt(count, 10, 64)
	window, _ := time.ParseDuration(per) // An error leaves it zero.
	if err != nil || requests < 1 || window < time.Second || window > maxRateWindow {
		return limit.Rate{}, fmt.Errorf("%s must be off, or like 600/1m with a time from 1s to 24h, not %q", flag, text)
	}
	return limit.Rate{Requests: requests, Window: window}, nil
}

// startAccess starts what admits callers.
func (s *Server) startAccess(config *Config, db *pg.DB, store *redisstore.Limits, breaker *limit.Breaker, monitor monitor) (handler.AccessRules, error) {
	rules, err := config.parseAccess()
	if err != nil {
		return handler.AccessRules{}, err
	}
	var onRobot func(verdict string)
	if monitor.metrics != nil {
		onRobot = monitor.metrics.RobotHook()
	}
	access := handler.AccessRules{
		APIKeys: config.APIKey, TargetRankings: config.TargetRankings, Public: config.Public, Origins: rules.origins,
		Addresses: visitor.NewAddresses(rules.proxies, config.AddressHeader, s.log), Robots: visitor.NewRobots(onRobot, s.log),
	}
	if slices.ContainsFunc(rules.proxies, func(network netip.Prefix) bool { return network.Bits() == 0 }) {
		s.log.Warn("--trusted-proxy covers every address, so a client can claim any address and get round the limits")
	}
	if rules.rate != (limit.Rate{}) {
		access.Limiter = limit.NewLimiter(rules.rate, store, breaker)
	}
	if rules.viewRate != (limit.Rate{}) {
		access.ViewLimiter = limit.NewLimiter(rules.viewRate, store, breaker)
	}
	if config.takesGuests() {
		access.Guests, access.GuestLimiter = token.NewGuests(postgres.NewGuests(db)), limit.NewLimiter(rules.guests, store, breaker)
	}
	for i, secret := range config.JWTSecret {
		// The secret stays as it is, since the issuer may read the same bytes.
		if strings.TrimRight(secret, "\r\n") != secret {
			s.log.Warn("--jwt-secret ends in a line break, so tokens that are signed without it will be refused", "position", i+1)
		}
	}
	if config.acceptsTokens() {
		access.Tokens = token.Start(token.Config{
			Secrets: config.JWTSecret, JWKSURL: config.JWKSURL, Issuer: config.JWTIssuer, Audiences: config.JWTAudience,
			AudienceClaim: config.JWTAudienceClaim, MemberClaim: config.JWTMemberClaim,
		}, s.log)
		s.onStop(access.Tokens.Stop)
	}
	return access, nil
}
