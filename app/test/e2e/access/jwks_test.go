//go:build slow

package access_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// provider is an identity provider's JWKS, on loopback.
type provider struct {
	answer  atomic.Pointer[http.HandlerFunc]
	fetches atomic.Int64
}

func (p *provider) set(answer http.HandlerFunc) { p.answer.Store(&answer) }

func publishing(keys ...jwkset.JWKMarshal) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jwkset.JWKSMarshal{Keys: keys})
	}
}

func serveWithJWKS(t *testing.T, answer http.HandlerFunc, flags ...string) (*apptest.Server, *provider) {
	t.Helper()
	p := new(provider)
	p.set(answer)
	jwks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.fetches.Add(1)
		(*p.answer.Load())(w, r)
	}))
	t.Cleanup(jwks.Close)
	flags = append(flags, "--jwks-url", jwks.URL, "--jwt-issuer", issuer, "--jwt-audience", audience)
	return apptest.Serve(t, apptest.NewStores(t), flags...), p
}

func publicKey(t *testing.T, key crypto.Signer, about jwkset.JWKMetadataOptions) jwkset.JWKMarshal {
	t.Helper()
	jwk, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: about})
	require.NoError(t, err)
	return jwk.Marshal()
}

// newKey gives a key to publish, and a token signed with it.
func newKey(t *testing.T, id string) (jwkset.JWKMarshal, string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return publicKey(t, key, jwkset.JWKMetadataOptions{KID: id}), sign(t, jwt.SigningMethodEdDSA, key, id, nil)
}

func TestAPublishedKeyVerifiesOnlyWhatItIsFor(t *testing.T) {
	t.Parallel()
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	edKey, edToken := newKey(t, "ed")
	_, forged := newKey(t, "ed")
	server, _ := serveWithJWKS(t, publishing(
		jwkset.JWKMarshal{KTY: "of the future", KID: "odd"},
		jwkset.JWKMarshal{KTY: jwkset.KtyRSA, KID: "broken", N: "?"},
		jwkset.JWKMarshal{KTY: jwkset.KtyOct, KID: "shared", K: "a25vd24gdG8gYWxs"},
		publicKey(t, rsaKey, jwkset.JWKMetadataOptions{KID: "rsa", ALG: jwkset.AlgRS256, USE: jwkset.UseSig}),
		publicKey(t, rsaKey, jwkset.JWKMetadataOptions{KID: "encrypts", USE: jwkset.UseEnc}),
		publicKey(t, ecKey, jwkset.JWKMetadataOptions{KID: "ec"}),
		edKey,
	), "--jwt-secret", secret)

	for _, good := range []string{
		sign(t, jwt.SigningMethodRS256, rsaKey, "rsa", nil),
		sign(t, jwt.SigningMethodES256, ecKey, "ec", nil),
		sign(t, jwt.SigningMethodES256, ecKey, "", nil),
		edToken,
		token(t, nil),
	} {
		server.Bearer(good).Get(counts).Expect(200)
	}
	bad := []string{
		forged,
		sign(t, jwt.SigningMethodRS256, rsaKey, "rsa", jwt.MapClaims{"aud": "billing"}),
		sign(t, jwt.SigningMethodPS256, rsaKey, "rsa", nil),
		sign(t, jwt.SigningMethodRS256, rsaKey, "encrypts", nil),
		sign(t, jwt.SigningMethodRS256, rsaKey, "ec", nil),
		sign(t, jwt.SigningMethodHS256, rsaKey.N.Bytes(), "rsa", nil),
		sign(t, jwt.SigningMethodHS256, []byte("known to all"), "shared", nil),
		sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "rsa", nil),
	}
	apptest.Concurrently(len(bad), len(bad), func(i int) apptest.Problem {
		return server.Bearer(bad[i]).Get(counts).Problem(401, "unauthenticated")
	})
}

func TestANewKeyWorksAtOnceAndAWithdrawnOneStops(t *testing.T) {
	t.Parallel()
	oldKey, oldToken := newKey(t, "old")
	nextKey, nextToken := newKey(t, "next")
	server, jwks := serveWithJWKS(t, publishing(oldKey))
	server.Bearer(oldToken).Get(counts).Expect(200)

	jwks.set(publishing(nextKey))
	assert.Equal(t, 20, passed(20, always(server.Bearer(nextToken))))
	server.Bearer(oldToken).Get(counts).Problem(401, "unauthenticated")
}

func TestUnknownKeysCostTheIssuerOneFetchASecond(t *testing.T) {
	t.Parallel()
	key, _ := newKey(t, "known")
	tokens := make([]string, 100)
	for i := range tokens {
		_, tokens[i] = newKey(t, fmt.Sprint("unknown", i))
	}
	server, jwks := serveWithJWKS(t, publishing(key))

	start, before := time.Now(), jwks.fetches.Load()
	apptest.Concurrently(len(tokens), len(tokens)/2, func(i int) apptest.Problem {
		return server.Bearer(tokens[i]).Get(counts).Problem(401, "unauthenticated")
	})
	assert.Greater(t, jwks.fetches.Load(), before, "unknown keys caused no fetch")
	assert.LessOrEqual(t, float64(jwks.fetches.Load()-before), time.Since(start).Seconds()+1)
}

func TestAJWKSThatIsDownAtTheStartHoldsUpOnlyItsTokens(t *testing.T) {
	t.Parallel()
	key, good := newKey(t, "key")
	server, jwks := serveWithJWKS(t, http.NotFound)
	server.Await("cannot fetch the JWKS.*404")
	server.Get("/readyz").Expect(200)
	server.Get(counts).Expect(200)
	assert.Contains(t, server.Bearer(good).Get(counts).Problem(503, "store_unavailable").Detail, "JWKS")

	jwks.set(publishing(key))
	server.Bearer(good).Get(counts).Expect(200)
	server.Await("JWKS is reachable again")
}

func TestKnownKeysOutlastAJWKSThatFails(t *testing.T) {
	t.Parallel()
	key, known := newKey(t, "known")
	nextKey, unknown := newKey(t, "next")
	server, jwks := serveWithJWKS(t, publishing(key))
	server.Bearer(known).Get(counts).Expect(200)

	for _, fault := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"error":"try later"}`) },
		publishing(nextKey, jwkset.JWKMarshal{KID: strings.Repeat("x", 1<<20)}),
		func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		jwks.set(fault)
		server.Bearer(unknown).Get(counts).Problem(503, "store_unavailable")
		server.Bearer(known).Get(counts).Expect(200)
	}
	assert.Zero(t, server.Stop().Status)
}

func TestAFieldOfTheWrongTypeSpoilsNoOtherKey(t *testing.T) {
	t.Parallel()
	withField := func(key jwkset.JWKMarshal, name string, value any) map[string]any {
		return map[string]any{"kty": key.KTY, "crv": key.CRV, "kid": key.KID, "x": key.X, name: value}
	}
	good, goodToken := newKey(t, "good")
	chained, chainedToken := newKey(t, "chained")
	unclear, unclearToken := newKey(t, "unclear")
	keys := []any{
		map[string]any{"kty": "RSA", "kid": 7, "e": 65537},
		"not an object",
		withField(unclear, "use", []string{"enc"}),
		withField(chained, "x5c", "not a list"),
		good,
	}
	server, _ := serveWithJWKS(t, func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"keys": keys}))
	})

	server.Bearer(goodToken).Get(counts).Expect(200)
	server.Bearer(chainedToken).Get(counts).Expect(200) // Verifying does not need the field.
	server.Bearer(unclearToken).Get(counts).Problem(401, "unauthenticated")
	assert.Regexp(t, `level=WARN msg="some keys of the JWKS.*key 1: .*key 2: .*key 3: .*(?i:use)`, server.Stderr())
	assert.Equal(t, 1, strings.Count(server.Stderr(), "some keys of the JWKS"), "two fetches found the same faults")
}
