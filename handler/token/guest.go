package token

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// guestLife is how long a guest's token is good for.
	guestLife  = 365 * 24 * time.Hour
	guestKeyID = "likelock-guest"
)

// guestHeader starts each guest's token, and no site's.
var guestHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256","kid":"`+guestKeyID+`","typ":"JWT"}`)) + "."

// GuestKeyStore has the one key that all servers sign guests' tokens with.
type GuestKeyStore interface {
	// Key is empty if there is none yet.
	Key(context.Context) (string, error)
	// AddKey stores a key, unless there is one.
	AddKey(ctx context.Context, secret string) error
}

// Guests makes and checks the tokens of guests. It is safe for concurrent use.
type Guests struct {
	store     GuestKeyStore
	parser    *jwt.Parser
	key       atomic.Pointer[string]
	refresher *background.Refresher
}

// NewGuests returns the guests whose key is in store.
func NewGuests(store GuestKeyStore) *Guests {
	g := &Guests{store: store, parser: jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())}
	g.key.Store(new(""))
	g.refresher = background.NewRefresher(func(ctx context.Context) error {
		key, err := store.Key(ctx)
		if err == nil {
			g.key.Store(&key)
		}
		return err
	})
	return g
}

// IsGuests says whether text claims to be a guest's token.
func IsGuests(text string) bool { return strings.HasPrefix(text, guestHeader) }

// Issue makes a new guest. It reads the key each time, since a restore may have replaced it.
func (g *Guests) Issue(ctx context.Context) (member, token string, err error) {
	if err = g.refresher.Refresh(ctx); err == nil && *g.key.Load() == "" {
		if err = g.store.AddKey(ctx, rand.Text()+rand.Text()); err == nil {
			err = g.refresher.Refresh(ctx)
		}
	}
	if err != nil {
		return "", "", model.Unavailable(err)
	}
	member = model.GuestPrefix + strings.ToLower(rand.Text())
	unsigned := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: member, ExpiresAt: jwt.NewNumericDate(time.Now().Add(guestLife))})
	unsigned.Header["kid"] = guestKeyID
	token, err = unsigned.SignedString([]byte(*g.key.Load()))
	return member, token, err
}

var errNoGuest = errors.New("the guest's token is not one that this site gave out")

// Verify checks a guest's token. Its error is an ErrUnavailable, or else a message that is safe to show to the API's caller.
func (g *Guests) Verify(ctx context.Context, text string) (Identity, error) {
	identity, err := g.verify(text)
	if !errors.Is(err, errNoGuest) {
		return identity, err
	}
	// Another server may have made the key since this one looked.
	if err := g.refresher.Refresh(ctx); err != nil {
		return Identity{}, model.Unavailable(err)
	}
	return g.verify(text)
}

func (g *Guests) verify(text string) (Identity, error) {
	key := *g.key.Load()
	if key == "" || len(text) > maxTokenBytes { // Anyone can sign with an empty key.
		return Identity{}, errNoGuest
	}
	var claims jwt.RegisteredClaims
	_, err := g.parser.ParseWithClaims(text, &claims, func(*jwt.Token) (any, error) { return []byte(key), nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Identity{}, explain(err)
	case err != nil || !strings.HasPrefix(claims.Subject, model.GuestPrefix) || model.CheckID("member", claims.Subject) != nil:
		return Identity{}, errNoGuest
	}
	return Identity{Member: claims.Subject, Expires: claims.ExpiresAt.Time, Guest: true}, nil
}
