// Package token verifies the JSON Web Tokens of members, and makes those of guests.
//
// It is not for other programs to import.
package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/likelock/likelock/service/model"
)

const (
	maxTokenBytes = 16 << 10
	// clockSkew is how far the issuer's clock may be ahead of ours. It applies to nbf alone.
	clockSkew = 30 * time.Second
)

// Config says whose tokens to accept.
type Config struct {
	Secrets []string
	JWKSURL string
	// A token must have the Issuer, and one of the Audiences. Either is not checked if it is empty.
	Issuer    string
	Audiences []string
	// AudienceClaim and MemberClaim name claims at the top level, usually aud and sub.
	AudienceClaim, MemberClaim string
}

// Identity is the member that a valid token names, and the token's expiry.
type Identity struct {
	Member  string
	Expires time.Time
	// Guest says that the member has no account.
	Guest bool
}

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	config  Config
	parser  *jwt.Parser
	secrets jwt.VerificationKeySet
	// jwks is nil if no JWKS URL is set.
	jwks *keySet
}

// Start returns a verifier at once, and keeps its JWKS fresh in the background until Stop.
func Start(config Config, log *slog.Logger) *Verifier {
	v := &Verifier{config: config}
	algorithms := []string{}
	for _, secret := range config.Secrets {
		v.secrets.Keys = append(v.secrets.Keys, []byte(secret))
	}
	if len(config.Secrets) > 0 {
		algorithms = append(algorithms, "HS256", "HS384", "HS512")
	}
	if config.JWKSURL != "" {
		v.jwks = startKeySet(config.JWKSURL, log)
		algorithms = append(algorithms, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
	}
	v.parser = jwt.NewParser(
		jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
		jwt.WithIssuer(config.Issuer), jwt.WithJSONNumber(),
	)
	return v
}

// Stop returns when the background work has ended.
func (v *Verifier) Stop() {
	if v.jwks != nil {
		v.jwks.stop()
	}
}

// Verify checks a token. Its error is ErrKeysUnavailable, or else a message that is safe to
// show to the API's caller.
func (v *Verifier) Verify(ctx context.Context, text string) (Identity, error) {
	if len(text) > maxTokenBytes {
		return Identity{}, fmt.Errorf("the token may have at most %d KiB", maxTokenBytes>>10)
	}
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(text, claims, func(token *jwt.Token) (any, error) {
		// A public key is never tried as a shared secret, or anyone could sign with it.
		if _, shared := token.Method.(*jwt.SigningMethodHMAC); shared {
			return v.secrets, nil
		}
		id, _ := token.Header["kid"].(string)
		return v.jwks.find(ctx, id, token.Method.Alg())
	})
	if err != nil {
		return Identity{}, explain(err)
	}
	expires, _ := claims.GetExpirationTime() // The parser has required it.
	if !time.Now().Before(expires.Time) {
		return Identity{}, explain(jwt.ErrTokenExpired)
	}
	if err := v.checkAudience(claims[v.config.AudienceClaim]); err != nil {
		return Identity{}, err
	}
	member, err := v.member(claims[v.config.MemberClaim])
	return Identity{Member: member, Expires: expires.Time, Guest: claims["is_anonymous"] == true}, err
}

// checkAudience takes the claim's value, which is one text or a list.
func (v *Verifier) checkAudience(claim any) error {
	accepted := func(value any) bool {
		audience, isText := value.(string)
		return isText && slices.Contains(v.config.Audiences, audience)
	}
	list, _ := claim.([]any)
	switch {
	case len(v.config.Audiences) == 0 || accepted(claim) || slices.ContainsFunc(list, accepted):
		return nil
	case claim == nil:
		return fmt.Errorf("the token has no %s, where this server looks for its audience", v.config.AudienceClaim)
	default:
		return fmt.Errorf("the token's %s is not an audience of this server", v.config.AudienceClaim)
	}
}

// member reads the claim's value as an id.
func (v *Verifier) member(claim any) (string, error) {
	id, usable := claim.(string)
	if number, ok := claim.(json.Number); ok {
		id, usable = number.String(), !strings.ContainsAny(number.String(), ".eE")
	}
	if !usable {
		return "", fmt.Errorf("the token must name its member in %s, as a string or an integer", v.config.MemberClaim)
	}
	if err := model.CheckID("member", id); err != nil {
		return "", fmt.Errorf("the token's %s is not usable: %w", v.config.MemberClaim, err)
	}
	return id, nil
}

// explain turns the parser's error into a message for the API's caller.
func explain(err error) error {
	if errors.Is(err, ErrKeysUnavailable) {
		return ErrKeysUnavailable
	}
	for _, known := range []struct {
		cause error
		text  string
	}{
		{jwt.ErrTokenMalformed, "the credential is neither an API key of this server nor a well-formed token"},
		{errUnknownKey, "the JWKS has no key for the token's kid and alg"},
		{jwt.ErrTokenSignatureInvalid, "the token is not signed with an algorithm and a key that this server accepts"},
		{jwt.ErrTokenUnverifiable, "the token's alg is missing or unknown"},
		{jwt.ErrTokenExpired, "the token has expired"},
		{jwt.ErrTokenNotValidYet, "the token's nbf is still in the future"},
		{jwt.ErrTokenInvalidIssuer, "the token's iss is not the issuer that this server trusts"},
		{jwt.ErrTokenRequiredClaimMissing, "the token must have exp, and also iss where the server sets it"},
	} {
		if errors.Is(err, known.cause) {
			return errors.New(known.text)
		}
	}
	return errors.New("the token's exp and nbf must be numbers, and its iss text")
}
