package access_test

import (
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTheOperatorNamesTheClaimsOfAudienceAndMember(t *testing.T) {
	t.Parallel()
	const user = "https://site.test/user.id"
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret, "--jwt-audience", audience,
		"--jwt-audience-claim=client_id", "--jwt-member-claim", user)
	board := server.Create(apptest.Board("1"))
	like := func(changes jwt.MapClaims) apptest.Reply {
		return server.Bearer(token(t, changes)).Do("PUT", board.Path("/like"), nil)
	}

	for _, bad := range []struct {
		claims jwt.MapClaims
		cause  string
	}{
		{jwt.MapClaims{user: "bob"}, "client_id"}, // Its aud is right, and does not count.
		{jwt.MapClaims{user: "bob", "client_id": "billing"}, "client_id"},
		{jwt.MapClaims{user: "bob", "client_id": []any{7, map[string]any{}}}, "client_id"},
		{jwt.MapClaims{"client_id": audience}, user}, // Nor does its sub.
		{jwt.MapClaims{"client_id": audience, user: ""}, user},
	} {
		assert.Contains(t, like(bad.claims).Problem(401, "unauthenticated").Detail, bad.cause)
	}
	assert.Zero(t, server.Read(board).LikeCount)

	like(jwt.MapClaims{"aud": nil, "client_id": audience, user: "bob"}).Expect(200)
	like(jwt.MapClaims{"aud": "billing", "client_id": []string{"web", audience}, "sub": nil, user: 42}).Expect(200)
	assert.True(t, server.Liked(board, "bob").Liked)
	assert.True(t, server.Liked(board, "42").Liked)
	assert.False(t, server.Liked(board, "ann").Liked)
	assert.NotContains(t, server.Stderr(), "line break")
}

func TestASecretThatEndsInALineBreakIsWarnedOfAndKept(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret+"\n")
	assert.Regexp(t, `level=WARN msg="--jwt-secret ends in a line break`, server.Stderr())
	assert.NotContains(t, server.Stderr(), secret)
	server.Bearer(sign(t, jwt.SigningMethodHS256, []byte(secret+"\n"), "", nil)).Get(counts).Expect(200)
}

func TestATokenMayNameAnyOfSeveralAudiences(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret,
		"--jwt-audience=web", "--jwt-audience=ios,android")
	read := func(aud any) apptest.Reply { return server.Bearer(token(t, jwt.MapClaims{"aud": aud})).Get(counts) }

	for _, aud := range []any{"web", "ios", "android", []string{"billing", "web"}} {
		read(aud).Expect(200)
	}
	for _, aud := range []any{nil, "", "billing", "ios,android", []any{}, []any{[]string{"web"}}} {
		read(aud).Problem(401, "unauthenticated")
	}
}
