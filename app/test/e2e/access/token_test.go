package access_test

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTokensWithASharedSecret(t *testing.T) {
	t.Parallel()
	const second = "the secret that takes over from it"
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret, "--jwt-secret", second,
		"--jwt-issuer", issuer, "--jwt-audience", audience, "--public=reads", "--auto-create")
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }

	t.Run("a bad one is refused with its cause, on a public route too", func(t *testing.T) {
		client := server.For(t)
		board := client.Create(apptest.Board("refused"))
		anns, bobs := strings.Split(token(t, nil), "."), strings.Split(token(t, jwt.MapClaims{"sub": "bob"}), ".")
		for name, bad := range map[string]struct{ token, cause string }{
			"expired":          {token(t, jwt.MapClaims{"exp": in(-time.Hour)}), "expired"},
			"just expired":     {token(t, jwt.MapClaims{"exp": in(-time.Second)}), "expired"},
			"no exp":           {token(t, jwt.MapClaims{"exp": nil}), "must have exp"},
			"exp of zero":      {token(t, jwt.MapClaims{"exp": 0}), "exp"},
			"exp as text":      {token(t, jwt.MapClaims{"exp": "tomorrow"}), "must be numbers"},
			"not yet valid":    {token(t, jwt.MapClaims{"nbf": in(time.Hour)}), "nbf"},
			"wrong audience":   {token(t, jwt.MapClaims{"aud": "billing"}), "audience"},
			"no audience":      {token(t, jwt.MapClaims{"aud": nil}), "aud"},
			"wrong issuer":     {token(t, jwt.MapClaims{"iss": "https://other.test/"}), "issuer"},
			"no sub":           {token(t, jwt.MapClaims{"sub": nil}), "sub"},
			"empty sub":        {token(t, jwt.MapClaims{"sub": ""}), "empty"},
			"fraction as sub":  {token(t, jwt.MapClaims{"sub": 1.5}), "integer"},
			"sub is no id":     {token(t, jwt.MapClaims{"sub": "a\x00b"}), "control character"},
			"too long":         {token(t, jwt.MapClaims{"pad": strings.Repeat("x", 16<<10)}), "16 KiB"},
			"alg none":         {sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), "not signed"},
			"another secret":   {sign(t, jwt.SigningMethodHS256, []byte(secret+"!"), "", nil), "not signed"},
			"the API key's":    {sign(t, jwt.SigningMethodHS256, []byte(apptest.APIKey), "", nil), "not signed"},
			"a key, no JWKS":   {sign(t, jwt.SigningMethodEdDSA, ed25519.NewKeyFromSeed(make([]byte, 32)), "", nil), "not signed"},
			"claims swapped":   {anns[0] + "." + bobs[1] + "." + anns[2], "not signed"},
			"no signature":     {anns[0] + "." + anns[1] + ".", "not signed"},
			"the secret":       {secret, "neither"},
			"nothing after it": {"", "Authorization"},
		} {
			reply := client.Bearer(bad.token).Do("PUT", board.Path("/like"), nil)
			assert.Contains(t, reply.Problem(401, "unauthenticated").Detail, bad.cause, name)
			assert.Equal(t, "Bearer", reply.Header.Get("WWW-Authenticate"), name)
			client.Bearer(bad.token).Get(board.Path("")).Problem(401, "unauthenticated")
		}
		assert.Zero(t, client.Read(board).LikeCount)
	})

	t.Run("a good one acts for its sub", func(t *testing.T) {
		client := server.For(t)
		board := client.Create(apptest.Board("accepted"))
		for member, good := range map[string]string{
			"ann":              token(t, nil),
			"9007199254740993": token(t, jwt.MapClaims{"sub": 9007199254740993}),
			"auth|42":          token(t, jwt.MapClaims{"sub": "auth|42", "aud": []string{"billing", audience}}),
			"fast clock":       token(t, jwt.MapClaims{"sub": "fast clock", "nbf": in(10 * time.Second), "iat": in(10 * time.Second)}),
			"rotated":          sign(t, jwt.SigningMethodHS512, []byte(second), "", jwt.MapClaims{"sub": "rotated"}),
		} {
			client.Bearer(good).Do("PUT", board.Path("/like"), nil).Expect(200)
			assert.True(t, client.Liked(board, member).Liked, member)
			assert.True(t, client.Bearer(good).Read(board).Liked, member)
		}
	})

	t.Run("it may name no other member", func(t *testing.T) {
		ann := server.For(t).Bearer(token(t, nil))
		board := server.For(t).Create(apptest.Board("named"))
		ann.As("bob").Do("PUT", board.Path("/like"), nil).Problem(403, "forbidden")
		ann.Do("PUT", board.Path("/like?member_id=bob"), nil).Problem(403, "forbidden")
		ann.As("ann").Do("PUT", board.Path("/like?member_id=bob"), nil).Problem(400, "invalid_request")
		ann.Get("/api/v1/members/bob/likes").Problem(403, "forbidden")
		assert.Zero(t, ann.Read(board).LikeCount)
		ann.As("ann").Do("PUT", board.Path("/like?member_id=ann"), nil).Expect(200)
	})

	t.Run("it creates no target", func(t *testing.T) {
		ann := server.For(t).Bearer(token(t, nil))
		ann.Do("PUT", apptest.Board("new").Path("/like"), nil).Problem(404, "board_not_found")
		ann.Do("POST", apptest.Board("new").Path("/views"), nil).Problem(404, "board_not_found")
	})
}

func TestAServerWithTokensAloneTakesNoEmptyKey(t *testing.T) {
	t.Parallel()
	stores, binary := apptest.NewStores(t), apptest.Build(t)
	binary.Env = stores.Env()
	client := apptest.NewClient(t, binary.Start(t, "serve", "--listen=127.0.0.1:0", "--jwt-secret", secret).AwaitURL())

	client.Bearer(token(t, jwt.MapClaims{"iss": nil, "aud": nil})).Get(counts).Expect(200)
	client.Bearer("").Get(counts).Problem(401, "unauthenticated")
	client.Anonymous().Get(counts).Problem(401, "unauthenticated")
}
