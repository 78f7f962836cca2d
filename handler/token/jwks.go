package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/likelock/likelock/service/background"
)

const (
	// refreshInterval is the pause between fetches, and so how long a withdrawn key is still
	// accepted. retryInterval is the pause after a failed fetch.
	refreshInterval = 5 * time.Minute
	retryInterval   = 10 * time.Second
	// minFetchInterval is the least pause between fetches, however many tokens name unknown
	// keys.
	minFetchInterval = time.Second
	fetchTimeout     = 3 * time.Second
	maxJWKSBytes     = 1 << 20
	maxRedirects     = 3
)

// ErrKeysUnavailable means that a token cannot be verified: its key is unknown, and the JWKS
// cannot be fetched.
var ErrKeysUnavailable = errors.New("the keys that verify tokens cannot be fetched")

var errUnknownKey = errors.New("unknown key")

// keySet caches the keys of a JWKS. One goroutine does all the fetching, so a flood of
// unknown key ids costs the issuer one request in each minFetchInterval.
//
// keyfunc v3.9.2, on the HTTP storage of jwkset v0.11.4, offers such a cache, but cannot keep
// the behaviour that docs/access.md states and the tests check:
//   - After a failed fetch it reports an unknown key as "not found", just as after a good one.
//     A valid token would get 401, not 503, while the issuer is down.
//   - Callers with an unknown key do not share a fetch. Each waits for its own turn at the rate
//     limiter, and fails without a second look at the cache if that turn is too far off. At one
//     fetch a second, most of a burst of valid tokens with a new key would be delayed or refused.
//   - It takes a 200 reply without "keys" for an empty set, and drops all known keys.
//   - One malformed key fails the whole fetch.
//   - Its constructor blocks on the first fetch, so a silent issuer would delay the start.
type keySet struct {
	url    string
	client *http.Client
	log    *slog.Logger

	// keys is the last set that was fetched successfully. It stays in use while the issuer is
	// down.
	keys atomic.Pointer[[]jwkset.JWK]
	// next is the fetch that has not begun yet. A caller with an unknown key waits for this
	// one, because a fetch in progress may have been answered before that key was published.
	next atomic.Pointer[fetch]
	// faults describes the keys that the last fetch could not use, so that they are logged once.
	faults string

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// A fetch is one download of the JWKS, which any number of callers can request and wait for.
type fetch struct {
	requested, done chan struct{}
	// err may be read once done is closed.
	err error
}

func newFetch() *fetch { return &fetch{requested: make(chan struct{}, 1), done: make(chan struct{})} }

func startKeySet(url string, log *slog.Logger) *keySet {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	s := &keySet{url: url, log: log, client: &http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: checkRedirect}}
	s.keys.Store(new([]jwkset.JWK))
	s.next.Store(newFetch())
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.running.Go(func() { s.refreshLoop(ctx) })
	return s
}

func (s *keySet) stop() {
	s.cancel()
	s.running.Wait()
}

// find returns the keys that may have signed a token. If it knows none, it waits for one more
// fetch.
func (s *keySet) find(ctx context.Context, id, algorithm string) (jwt.VerificationKeySet, error) {
	found := s.match(id, algorithm)
	if len(found.Keys) > 0 {
		return found, nil
	}
	next := s.next.Load()
	select {
	case next.requested <- struct{}{}:
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, minFetchInterval+fetchTimeout)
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
		if fields := key.Marshal(); (id == "" || id == fields.KID) && (fields.ALG == "" || fields.ALG.String() == algorithm) {
			found.Keys = append(found.Keys, key.Key())
		}
	}
	return found
}

func (s *keySet) refreshLoop(ctx context.Context) {
	failures := background.FailureLog{
		Log: s.log, Level: slog.LevelWarn,
		Failed: "cannot fetch the JWKS; only keys fetched before are accepted", Recovered: "the JWKS is reachable again",
	}
	for ctx.Err() == nil {
		current := s.next.Swap(newFetch())
		current.err = s.refresh(ctx)
		close(current.done)

		pause := refreshInterval
		if current.err != nil {
			pause = retryInterval
		}
		failures.Report(ctx, current.err)
		sleep(ctx, minFetchInterval, nil)
		sleep(ctx, pause-minFetchInterval, s.next.Load().requested)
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
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxJWKSBytes)).Decode(&set); err != nil {
		return fmt.Errorf("its reply is not a key set of at most %d KiB: %w", maxJWKSBytes>>10, err)
	}
	if set.Keys == nil {
		return errors.New(`its reply has no "keys"`)
	}
	s.store(set.Keys)
	return nil
}

// store keeps the keys that can verify signatures. It skips the rest, as RFC 7517 asks, so that
// one malformed key does not invalidate the set.
func (s *keySet) store(published []json.RawMessage) {
	var keys []jwkset.JWK
	var faults []string
	for i, text := range published {
		key, err := parseKey(text)
		if err != nil {
			faults = append(faults, fmt.Sprintf("key %d: %v", i+1, err))
		} else if use := key.Marshal().USE; use == "" || use == jwkset.UseSig {
			keys = append(keys, key)
		}
	}
	s.keys.Store(&keys)

	all := strings.Join(faults, "; ")
	if all != "" && all != s.faults {
		s.log.Warn("some keys of the JWKS cannot be used, so their tokens are refused", "faults", fmt.Sprintf("%.1000s", all))
	}
	s.faults = all
}

// parseKey reads only the fields that verifying needs, so a fault in another does no harm. The
// certificate chain is not among them, because trust comes from the URL.
func parseKey(text json.RawMessage) (jwkset.JWK, error) {
	var f struct{ KTY, USE, ALG, KID, CRV, X, Y, N, E string }
	if err := json.Unmarshal(text, &f); err != nil {
		return jwkset.JWK{}, err
	}
	fields := jwkset.JWKMarshal{
		KTY: jwkset.KTY(f.KTY), USE: jwkset.USE(f.USE), ALG: jwkset.ALG(f.ALG), KID: f.KID,
		CRV: jwkset.CRV(f.CRV), X: f.X, Y: f.Y, N: f.N, E: f.E,
	}
	return jwkset.NewJWKFromMarshal(fields, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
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
