package reactions_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAGuestMakesOnlyWhatIsForGuestsAndCountsByAddress(t *testing.T) {
	inBothModes(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		from := func(c apptest.Client, address string) apptest.Client {
			return c.Anonymous().With("X-Forwarded-For", address)
		}
		become := func(c apptest.Client) (member string, guest apptest.Client) {
			member, token, _ := strings.Cut(fields(call(from(c, "2001:db8::1"), "POST /guests").Expect(201), "member_id", "token"), " ")
			return member, from(two, "2001:db8::1").Bearer(token)
		}
		member, guest := become(one)
		_, second := become(two)
		assert.Regexp(t, `^guest:\w+$`, member)
		assert.NotEmpty(t, call(from(one, "2001:db8::2"), "POST /guests").Expect(429).Header.Get("Retry-After"))
		call(from(one, "2001:db8:0:1::1"), "POST /guests").Expect(201)

		board := one.Create(apptest.Board("1"))
		call(guest, "PUT /boards/1/like").Problem(403, "sign_in_required")
		call(one, "PUT /kinds/board", `{"reactions":{"like":{"guests":true},"up":{}},"emoji":true}`).Expect(200)
		call(guest, "PUT /boards/1/like").Expect(200)
		assert.Equal(t, []string{"sign_in_required", "sign_in_required", "ok"},
			writeAll(guest, member+" react board:1 up", member+" react board:1 👍", member+" unreact board:1 up"))
		assert.Equal(t, []bool{true, false}, []bool{guest.View(board).Counted, second.View(board).Counted})
		call(guest, "GET /targets/board").Problem(403, "forbidden")
		call(guest.As("ann"), "PUT /boards/1/like").Problem(403, "forbidden")

		sign := func(header map[string]any, claims jwt.MapClaims, key string) apptest.Client {
			claims["exp"] = time.Now().Add(time.Hour).Unix()
			token := jwt.NewWithClaims(jwt.SigningMethodHS256, claims)
			maps.Copy(token.Header, header)
			text, err := token.SignedString([]byte(key))
			require.NoError(t, err)
			return two.Bearer(text)
		}
		for _, key := range []string{"", apptest.JWTSecret} {
			call(sign(map[string]any{"kid": "likelock-guest"}, jwt.MapClaims{"sub": member}, key), "PUT /boards/1/like").Problem(401, "unauthenticated")
		}
		anonymous := sign(nil, jwt.MapClaims{"sub": "uuid", "is_anonymous": true}, apptest.JWTSecret)
		assert.Equal(t, []string{"ok", "sign_in_required"}, writeAll(anonymous, "uuid react board:1", "uuid react board:1 up"))

		call(one, "POST /members/"+member+"/merge", `{"into":"anna"}`).Expect(204)
		assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 2}, two.Liked(board, "anna"))
	}, "--guests=2/1h", "--trusted-proxy=127.0.0.1")
}

func TestGuestsNeedNoSecretAndAreOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	on, off := apptest.Serve(t, stores, "--guests=5/24h"), apptest.Serve(t, stores)
	token := fields(call(on.Anonymous(), "POST /guests"), "token")
	call(on.Bearer(token), "GET /kinds").Expect(200)
	call(on.Anonymous(), "GET /kinds").Problem(401, "unauthenticated")
	call(off.Bearer(token), "GET /kinds").Problem(401, "unauthenticated")
	assert.Contains(t, call(off.Anonymous(), "POST /guests").Problem(403, "forbidden").Detail, "--guests")
}
