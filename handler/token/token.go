// Package token verifies the JSON Web Tokens of members.
//
// It is not for other programs to import.
package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	maxTokenBytes = 16 << 10
	// clockSkew is how far the issuer's clock may be ahead of ours. It applies to nbf alone.
	clockSkew = 30 * time.Second
)

// Config says whose tokens to accept. An empty Issuer or Audience is not checked.
type Config struct {
	Secrets          []string
	JWKSURL          string
	Issuer, Audience string
}

// Identity is the member that a valid token names, and the token's expiry.
type Identity struct {
	Subject string
	Expires time.Time
}

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	parser  *jwt.Parser
	secrets jwt.VerificationKeySet
	// jwks is nil if no JWKS URL is set.
	jwks *keySet
}

// Start returns a verifier at once, and keeps its JWKS fresh in the background until Stop.
func Start(config Config, log *slog.Logger) *Verifier {
	v := new(Verifier)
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
	options := []jwt.ParserOption{
		jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
		jwt.WithIssuer(config.Issuer), jwt.WithJSONNumber(),
	}
	if config.Audience != "" {
		options = append(options, jwt.WithAudience(config.Audience))
	}
	v.parser = jwt.NewParser(options...)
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
	switch subject := claims["sub"].(type) {
	case string:
		return Identity{subject, expires.Time}, nil
	case json.Number:
		if !strings.ContainsAny(subject.String(), ".eE") {
			return Identity{subject.String(), expires.Time}, nil
		}
	}
	return Identity{}, errors.New("the token must name its member in sub, as a string or an integer")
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
		{jwt.ErrTokenInvalidAudience, "the token's aud is not this server's audience"},
		{jwt.ErrTokenInvalidIssuer, "the token's iss is not the issuer that this server trusts"},
		{jwt.ErrTokenRequiredClaimMissing, "the token must have exp, and also iss and aud where the server sets them"},
	} {
		if errors.Is(err, known.cause) {
			return errors.New(known.text)
		}
	}
	return errors.New("the token's exp and nbf must be numbers, and its iss and aud text")
}
