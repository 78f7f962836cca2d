package feed

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/likelock/likelock/service/model"
)

const (
	// MaxReceivers is the most URLs that a server takes.
	MaxReceivers = 16
	// minSecretBytes is the least that the Standard Webhooks specification allows.
	minSecretBytes = 24
	secretPrefix   = "whsec_"

	// callLimit is the least that the specification recommends.
	callLimit = 15 * time.Second
	// maxReply is how much of a reply is read, so that its connection can be used again.
	maxReply = 64 << 10
)

// Receiver is a URL that gets the changes.
type Receiver struct {
	// Name is for logs and metrics. It is the host and the start of id, since the rest of a URL may be secret.
	Name string

	id, url string
	signers []*standardwebhooks.Webhook
	client  *http.Client
}

// ParseReceivers checks the flags of webhooks. Its errors hold no secret.
func ParseReceivers(urls, secrets []string) ([]*Receiver, error) {
	if len(urls) > MaxReceivers {
		return nil, fmt.Errorf("--webhook-url may be given %d times at most", MaxReceivers)
	}
	if len(urls) > 0 && len(secrets) == 0 {
		return nil, errors.New(`--webhook-url needs --webhook-secret; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	var signers []*standardwebhooks.Webhook
	for _, secret := range secrets {
		key, prefixed := strings.CutPrefix(secret, secretPrefix)
		signer, err := standardwebhooks.NewWebhook(secret)
		if !prefixed || err != nil || len(strings.TrimRight(key, "="))*3/4 < minSecretBytes {
			return nil, fmt.Errorf("--webhook-secret must be %s and then %d bytes or more in base64", secretPrefix, minSecretBytes)
		}
		signers = append(signers, signer)
	}

	var receivers []*Receiver
	seen := map[string]bool{}
	for i, text := range urls {
		parsed, err := url.Parse(text)
		if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
			return nil, fmt.Errorf("--webhook-url number %d must be a URL that starts with http:// or https://", i+1)
		}
		if seen[text] {
			continue
		}
		seen[text] = true
		hash := sha256.Sum256([]byte(text))
		id := hex.EncodeToString(hash[:])
		receivers = append(receivers, &Receiver{
			Name: parsed.Host + "/" + id[:8], id: id, url: text, signers: signers,
			client: &http.Client{Timeout: callLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		})
	}
	return receivers, nil
}

var namePattern = regexp.MustCompile(`^[^/]+/([0-9a-f]{8})$`)

// ParseReceiverName takes a Receiver's Name, and gives the start of its id.
func ParseReceiverName(name string) (idStart string, err error) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return "", errors.New("name the receiver as the log and the metrics do, such as example.com/1a2b3c4d")
	}
	return match[1], nil
}

// call sends changes, and returns nil if the reply is a 2xx. Any other reply is a replyError.
func (r *Receiver) call(ctx context.Context, changes []model.FeedItem) error {
	body, err := json.Marshal(map[string]any{"items": changes})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	// The same changes have the same id in every try, as the specification asks.
	id, now := "msg_"+changes[0].ID+"_"+strconv.Itoa(len(changes)), time.Now()
	signatures := make([]string, len(r.signers))
	for i, signer := range r.signers {
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return err
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "likelock")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))

	response, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // The outer error has the URL.
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReply) // Only the status counts.
	if response.StatusCode/100 != 2 {
		return replyError{response.StatusCode, parseRetryAfter(response.Header.Get("Retry-After"))}
	}
	return nil
}
