// Package access_test tries callers, limits, monitoring and the API's description on real servers.
package access_test

import (
	"maps"
	"os"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const (
	secret   = apptest.JWTSecret
	issuer   = "https://issuer.test/"
	audience = "likes"

	counts = "/api/v1/counts?board=1"
	poll   = 20 * time.Millisecond
)

// claims are those of a good token of ann's, with changes. A nil value removes its claim.
func claims(changes jwt.MapClaims) jwt.MapClaims {
	all := jwt.MapClaims{"sub": "ann", "iss": issuer, "aud": audience, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func sign(t *testing.T, method jwt.SigningMethod, key any, keyID string, changes jwt.MapClaims) string {
	t.Helper()
	token := jwt.NewWithClaims(method, claims(changes))
	if keyID != "" {
		token.Header["kid"] = keyID
	}
	text, err := token.SignedString(key)
	require.NoError(t, err)
	return text
}

// token is signed with the shared secret.
func token(t *testing.T, changes jwt.MapClaims) string {
	t.Helper()
	return sign(t, jwt.SigningMethodHS256, []byte(secret), "", changes)
}

// passed sends n reads at once, each by the client that from gives, and counts those that no limit refused.
func passed(n int, from func(i int) apptest.Client) (total int) {
	for _, reply := range apptest.Concurrently(n, 8, func(i int) apptest.Reply { return from(i).Get(counts) }) {
		if reply.Status == 200 {
			total++
		} else {
			reply.Problem(429, "rate_limited")
		}
	}
	return total
}

func always(client apptest.Client) func(int) apptest.Client {
	return func(int) apptest.Client { return client }
}
