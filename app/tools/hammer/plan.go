package hammer

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	maxConcurrency = 10_000
	maxRequests    = 1_000_000_000
	maxRate        = 1_000_000
	maxDuration    = 24 * time.Hour
	maxTimeout     = 10 * time.Minute
)

// Plan says where load goes, how much and how fast.
type Plan struct {
	// URLs are the servers' base addresses. Connections are dealt out evenly.
	URLs   []string
	APIKey string
	// Concurrency is the most requests in flight.
	Concurrency int
	// Exactly one of Requests and Duration ends the run.
	Requests int64
	Duration time.Duration
	// Rate, if set, makes request n due n/Rate seconds after the start, and its
	// latency counts from then. Otherwise each reply prompts the next request.
	Rate int
	// Batch, if set, makes each request's Body one write of POST /batch, which
	// carries this many. Requests, Rate and the statistics still count writes.
	Batch int
	// Timeout bounds each connection attempt and each request.
	Timeout time.Duration
	// Progress, if set, is told a few times a second how many requests have ended.
	Progress func(ended int64, elapsed time.Duration)

	tls *tls.Config // nil trusts the system's roots
}

// Validate names the first setting that is out of bounds.
func (p Plan) Validate() error {
	switch {
	case len(p.URLs) == 0:
		return errors.New("--url is required")
	case p.APIKey == "" || strings.ContainsFunc(p.APIKey, unicode.IsControl):
		return errors.New("--api-key must not be empty or hold a control character")
	case p.Concurrency < 1 || p.Concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency must be from 1 to %d", maxConcurrency)
	case p.Requests != 0 && p.Duration != 0:
		return errors.New("give --requests or --duration, not both")
	case p.Duration == 0 && (p.Requests < 1 || p.Requests > maxRequests):
		return fmt.Errorf("--requests must be from 1 to %d", maxRequests)
	case p.Duration < 0 || p.Duration > maxDuration:
		return fmt.Errorf("--duration must be above 0 and at most %s", maxDuration)
	case p.Rate < 0 || p.Rate > maxRate:
		return fmt.Errorf("--rate must be from 0 (unlimited) to %d", maxRate)
	case p.Batch < 0 || p.Batch > maxBatch:
		return fmt.Errorf("--batch must be from 0 (no batches) to %d", maxBatch)
	case p.Timeout <= 0 || p.Timeout > maxTimeout:
		return fmt.Errorf("--timeout must be above 0 and at most %s", maxTimeout)
	}
	_, err := p.servers()
	return err
}

// servers parses the URLs. A path is kept, for servers behind a proxy's prefix.
func (p Plan) servers() ([]*url.URL, error) {
	servers := make([]*url.URL, len(p.URLs))
	for i, raw := range p.URLs {
		// The errors do not quote the URL, which might hold a password.
		u, err := url.Parse(strings.TrimRight(raw, "/"))
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
			return nil, errors.New("--url must look like http://127.0.0.1:8080 or https://likes.example.com")
		}
		if u.User != nil || strings.ContainsAny(raw, "?#") {
			return nil, errors.New("--url must hold no user, password, query or fragment")
		}
		servers[i] = u
	}
	return servers, nil
}
