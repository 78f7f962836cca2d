//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// visitor is a page with no token, on two pages of its own whose likes are open to guests.
type visitor struct {
	page
	api       apptest.Client
	gate      *gate
	url, path string
	// asked is how many guests the browser has asked for.
	asked *atomic.Int64
}

func newVisitor(t *testing.T, api apptest.Client, id string) visitor {
	v := visitor{api: api.For(t), gate: newGate(t, api.URL), path: "/api/v1/targets/page/" + id, asked: new(atomic.Int64)}
	v.api.Do(http.MethodPut, v.path, nil).Expect(http.StatusCreated)
	v.api.Do(http.MethodPut, v.path+"2", nil).Expect(http.StatusCreated)
	v.gate.spoil("POST /guests", func(w http.ResponseWriter, r *http.Request) {
		v.asked.Add(1)
		v.gate.shut.RLock()
		defer v.gate.shut.RUnlock()
		v.gate.proxy.ServeHTTP(w, r)
	})
	v.url = site(t, v.gate.url, fmt.Sprintf(`<like-button id="one" target="page:%[1]s"></like-button>
		<like-button id="two" target="page:%[1]s2"></like-button>
		<like-button id="up" target="page:%[1]s" reaction="up"></like-button>`, id), observer)
	v.page = open(t, v.url)
	v.shows("like-button", "Like, not pressed, 0", "Like, not pressed, 0", "up, not pressed, 0, disabled")
	return v
}

// likers gives who likes the first page.
func (v visitor) likers() (members []string) {
	type like struct {
		Member string `json:"member_id"`
	}
	for _, item := range apptest.ReadAll[like](v.api, v.path+"/reactions/like") {
		members = append(members, item.Member)
	}
	return members
}

// spoilToken changes the signature of the guest's token in storage, as a new key of the server would.
const spoilToken = `Object.entries(localStorage).filter(([key]) => key.startsWith("likelock guest"))
	.map(([key, guest]) => localStorage.setItem(key, guest.replace(/\.[\w-]+"/, '.c3BvaWx0"')))`

func TestGuests(t *testing.T) {
	t.Parallel()
	api := apptest.Serve(t, apptest.NewStores(t), "--guests=100/1h", "--public=reads", "--cors-origin=*", "--jwt-secret="+apptest.JWTSecret).Client
	api.Do(http.MethodPut, "/api/v1/kinds/page", `{"reactions":{"like":{"guests":true},"up":{}}}`).Expect(http.StatusCreated)

	t.Run("quick clicks in two windows make one guest", func(t *testing.T) { newVisitor(t, api, "quick").clickQuickly() })
	t.Run("a refused token is replaced", func(t *testing.T) { newVisitor(t, api, "refused").loseToken() })
	t.Run("a refusal takes the click back", func(t *testing.T) { newVisitor(t, api, "limit").beRefused() })
	t.Run("a click before the first lookup, with no storage", func(t *testing.T) {
		v := newVisitor(t, api, "early")
		v.visit(site(t, v.gate.url, `<like-button id="one" target="page:early"></like-button>
			<script>Storage.prototype.setItem = () => { throw new Error("refused"); };</script>`, observer+"one.click();"))
		v.heard("like true 1")
		v.click("#one")
		v.heard("like false 0")
		assert.EqualValues(t, 1, v.asked.Load())
	})
}

func (v visitor) clickQuickly() {
	v.t.Log("a reaction that is not for guests makes none")
	v.click("#up")
	v.heard("sign in")
	assert.Equal(v.t, "null", v.eval("LikeButton.guest"))

	second, _ := v.window(v.url)
	second.shows("#two", "Like, not pressed, 0")
	v.gate.holding(func() {
		v.click("#one", "#one", "#one")
		second.click("#two")
		v.shows("#one", "Like, pressed, 1")
		second.shows("#two", "Like, pressed, 1")
		require.Eventually(v.t, func() bool { return v.asked.Load() == 1 }, apptest.Patience, 10*time.Millisecond)
	})
	second.heard("like true 1")
	require.EqualValues(v.t, 1, v.asked.Load())
	v.heard("like true 1")
	guest := v.eval("LikeButton.guest")
	assert.Equal(v.t, []string{guest}, v.likers())

	v.t.Log("the guest outlasts the page, belongs to one server, and must still sign in for the rest")
	v.reload()
	v.shows("like-button", "Like, pressed, 1", "Like, pressed, 1", "up, not pressed, 0, disabled")
	v.click("#up")
	v.heard("sign in")
	assert.Equal(v.t, "null", v.eval(fmt.Sprintf(`(LikeButton.configure({ server: %q }), LikeButton.guest)`, v.api.URL)))
	v.eval(fmt.Sprintf(`LikeButton.configure({ server: %q, token: %q })`, v.gate.url, apptest.Token(v.t, "ann", time.Hour)))

	v.t.Log("a member takes the guest's place, and then their likes")
	v.shows("#one", "Like, not pressed, 1")
	v.api.Do(http.MethodPost, "/api/v1/members/"+v.eval("LikeButton.guest")+"/merge", `{"into":"ann"}`).Expect(http.StatusNoContent)
	v.eval("LikeButton.forgetGuest()")
	v.shows("#one", "Like, pressed, 1")
	second.await("LikeButton.guest", "null")
}

func (v visitor) loseToken() {
	v.click("#two")
	v.heard("like true 1")
	first := v.eval("LikeButton.guest")

	v.t.Log("at a click, which a new guest then makes")
	v.eval(spoilToken + ", one.click()")
	v.heard("like true 1")
	second := v.eval("LikeButton.guest")
	assert.NotEqual(v.t, first, second)
	assert.Equal(v.t, []string{second}, v.likers())

	v.t.Log("at a lookup, which makes no guest")
	v.eval(spoilToken)
	v.reload()
	v.shows("#one", "Like, not pressed, 1")
	assert.Equal(v.t, "null", v.eval("LikeButton.guest"))
	assert.EqualValues(v.t, 2, v.asked.Load())
}

func (v visitor) beRefused() {
	v.gate.spoil("POST /guests", refuse(http.StatusTooManyRequests, `{"code":"rate_limited","detail":"too many"}`))
	v.click("#one")
	v.heard("rate_limited: Too many tries. Come back later.")
	v.gate.spoil("POST /guests", refuse(http.StatusForbidden, `{"code":"forbidden","detail":"no guests"}`))
	v.click("#one")
	v.heard("sign_in_required: Please sign in.", "sign in")
	assert.Equal(v.t, "false,0", v.eval("[one.liked, one.count]"))

	v.t.Log("the next click tries again")
	v.gate.faults.Clear()
	v.click("#one")
	v.heard("like true 1")

	v.t.Log("a site's own anonymous token is refused by the server")
	claims := jwt.MapClaims{"sub": "anon", "is_anonymous": true, "exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(apptest.JWTSecret))
	require.NoError(v.t, err)
	v.eval(fmt.Sprintf(`LikeButton.configure({ token: %q })`, token))
	v.click("#up")
	v.heard("sign_in_required: Please sign in.", "sign in")
	assert.Equal(v.t, "false,0", v.eval("[up.liked, up.count]"))
}
