package apptest

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

// JWTSecret is long enough for --jwt-secret.
const JWTSecret = "a secret that is thirty-two bytes"

// Token signs a member's token with JWTSecret. With a negative life it has expired.
func Token(tb testing.TB, member string, life time.Duration) string {
	tb.Helper()
	claims := jwt.MapClaims{"sub": member, "exp": time.Now().Add(life).Unix()}
	text, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(JWTSecret))
	require.NoError(tb, err)
	return text
}
