package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

const (
	// refreshInterval is how long a withdrawn key stays good, and retryInterval
	// the pause after a failed fetch.
	refreshInterval = 5 * time.Minute
	retryInterval   = 10 * time.Second
	// fetchGap is the least pause between fetches, however many unknown keys are named.
	fetchGap     = time.Second
	fetchLimit   = 3 * time.Second
	maxJWKSBytes = 1 << 20
	maxRedirects = 3
)

// ErrKeysUnavailable means that a token cannot be judged: its key is unknown, and the JWKS does not answer.
var ErrKeysUnavailable = errors.New("the keys that verify tokens cannot be fetched")

var errUnknownKey = errors.New("unknown key")

// keySet follows a JWKS. One goroutine does all the fetching, so a flood of
// unknown key ids costs the issuer one request in each fetchGap.
type keySet struct {
	url    string
	client *http.Client
	log    *slog.Logger

	// keys is the last set that could be read. It outlasts an outage of the issuer.
	keys atomic.Pointer[[]jwkset.JWK]
	// next is the fetch that has not begun. One under way is no use to a new
	// caller, since it may have been answered before the caller's key was published.
	next atomic.Pointer[fetch]

	cancel  context.CancelFunc
	running sync.WaitGroup
}

type fetch struct {
	wanted, done chan struct{}
	// err may be read once done is closed.
	err error
}

func newFetch() *fetch { return &fetch{wanted: make(chan struct{}, 1), done: make(chan struct{})} }

func startKeySet(url string, log *slog.Logger) *keySet {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	s := &keySet{url: url, log: log, client: &http.Client{Transport: transport, Timeout: fetchLimit, CheckRedirect: checkRedirect}}
	s.keys.Store(new([]jwkset.JWK))
	s.next.Store(newFetch())
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.running.Go(func() { s.follow(ctx) })
	return s
}

func (s *keySet) stop() {
	s.cancel()
	s.running.Wait()
}

// find gives the keys that may have signed a token. If it knows none, it waits for one more fetch.
func (s *keySet) find(ctx context.Context, id, algorithm string) (jwt.VerificationKeySet, error) {
	found := s.match(id, algorithm)
	if len(found.Keys) > 0 {
		return found, nil
	}
	next := s.next.Load()
	select {
	case next.wanted <- struct{}{}:
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, fetchGap+fetchLimit)
	defer cancel()
	missing := ErrKeysUnavailable
	select {
	case <-next.done:
		if next.err == nil {
			missing = errUnknownKey
		}
	case <-ctx.Done():
	}
	if found = s.match(id, algorithm); len(found.Keys) == 0 {
		return found, missing
	}
	return found, nil
}

func (s *keySet) match(id, algorithm string) (found jwt.VerificationKeySet) {
	for _, key := range *s.keys.Load() {
		if about := key.Marshal(); (id == "" || id == about.KID) && (about.ALG == "" || about.ALG.String() == algorithm) {
			found.Keys = append(found.Keys, key.Key())
		}
	}
	return found
}

func (s *keySet) follow(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		current := s.next.Swap(newFetch())
		current.err = s.refresh(ctx)
		close(current.done)

		pause := refreshInterval
		if current.err != nil {
			pause = retryInterval
		}
		switch {
		case ctx.Err() != nil:
		case current.err != nil && !failing:
			s.log.Warn("cannot fetch the JWKS; only keys fetched before are accepted", "error", current.err)
		case current.err == nil && failing:
			s.log.Info("the JWKS is reachable again")
		}
		failing = current.err != nil

		sleep(ctx, fetchGap, nil)
		sleep(ctx, pause-fetchGap, s.next.Load().wanted)
	}
}

func sleep(ctx context.Context, pause time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(pause):
	}
}

func (s *keySet) refresh(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	var set jwkset.JWKSMarshal
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxJWKSBytes)).Decode(&set); err != nil {
		return fmt.Errorf("its reply is not a key set of at most %d KiB: %w", maxJWKSBytes>>10, err)
	}
	if set.Keys == nil {
		return errors.New(`its reply has no "keys"`)
	}
	s.keys.Store(new(signingKeys(set)))
	return nil
}

// signingKeys leaves out what it cannot use, as RFC 7517 asks, so that one odd key does not spoil the set.
func signingKeys(set jwkset.JWKSMarshal) (keys []jwkset.JWK) {
	for _, about := range set.Keys {
		// Trust comes from the URL, so the key's certificate chain does not matter.
		about.X5C = nil
		key, err := jwkset.NewJWKFromMarshal(about, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
		if err == nil && (about.USE == "" || about.USE == jwkset.UseSig) {
			keys = append(keys, key)
		}
	}
	return keys
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("a redirect leaves https")
	}
	return nil
}
