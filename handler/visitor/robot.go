package visitor

import (
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/x-way/crawlerdetect"
	"golang.org/x/time/rate"
)

// The verdicts that Robots reports.
const (
	Crawler  = "crawler"
	Prefetch = "prefetch"
	// Unchecked is a user agent that came when too many others were new. It is taken for a person's.
	Unchecked = "unchecked"
)

// The list of crawlers is one large regular expression, and a look-up takes milliseconds.
// These limits keep a client that makes up user agents from using all of the CPU.
const (
	maxAgentBytes    = 300
	maxKnownAgents   = 10_000
	lookupsPerSecond = 20
	lookupBurst      = 1000
)

// httpLibrary finds the libraries through which apps call. The list has them too, because
// scrapers use them, but a scraper runs no script and so sends no view.
var httpLibrary = regexp.MustCompile(`(?i)http([^s:]|$)|cfnetwork|alamofire|dalvik|cronet|dart|curl|wget|axios|node|python|java|ruby|php|` +
	`faraday|typhoeus|restsharp|reqwest|ureq|postman|ahc/|netty|jetty|jersey|hackney|libwww|embarcadero|boost\.beast`)

// Robots recognizes the requests that no person made.
type Robots struct {
	onVerdict func(verdict string)
	log       *slog.Logger
	lookups   *rate.Limiter
	warnings  rate.Sometimes

	mu sync.RWMutex
	// isCrawler has the user agents that were looked up.
	isCrawler map[string]bool
}

// NewRobots calls onVerdict, unless that is nil, for each request that is not known to be a person's.
func NewRobots(onVerdict func(verdict string), log *slog.Logger) *Robots {
	return &Robots{
		onVerdict: onVerdict, log: log, lookups: rate.NewLimiter(lookupsPerSecond, lookupBurst),
		warnings: rate.Sometimes{Interval: time.Hour}, isCrawler: map[string]bool{},
	}
}

// Sent says whether a crawler, a link preview, or a browser's prefetch or prerender sent r.
func (b *Robots) Sent(r *http.Request) bool {
	verdict := Prefetch
	if !isPrefetch(r.Header) {
		agent := r.UserAgent()
		verdict = b.judge(agent[:min(len(agent), maxAgentBytes)])
	}
	if verdict != "" && b.onVerdict != nil {
		b.onVerdict(verdict)
	}
	return verdict == Crawler || verdict == Prefetch
}

// isPrefetch reads the standard header, and those of older Chrome, Safari and Firefox.
func isPrefetch(header http.Header) bool {
	for _, name := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		for _, value := range header[name] {
			value = strings.ToLower(value)
			if strings.Contains(value, "prefetch") || strings.Contains(value, "prerender") || strings.Contains(value, "preview") {
				return true
			}
		}
	}
	return false
}

// judge gives the verdict on a user agent, which is empty for a person's.
func (b *Robots) judge(agent string) string {
	b.mu.RLock()
	crawler, known := b.isCrawler[agent]
	b.mu.RUnlock()
	if !known {
		if !b.lookups.Allow() {
			b.warnings.Do(func() {
				b.log.Warn("new user agents come faster than they are checked, so some crawlers may be counted", "per_second", lookupsPerSecond)
			})
			return Unchecked
		}
		crawler = !isApp(agent) && crawlerdetect.IsCrawler(agent)
		b.mu.Lock()
		if len(b.isCrawler) >= maxKnownAgents {
			clear(b.isCrawler)
		}
		b.isCrawler[strings.Clone(agent)] = crawler // The copy does not hold on to the rest of a long header.
		b.mu.Unlock()
	}
	if crawler {
		return Crawler
	}
	return ""
}

// isApp says whether agent is an app's HTTP library. One that poses as a browser, or links to a page about itself as crawlers do, is not.
func isApp(agent string) bool {
	return !strings.HasPrefix(agent, "Mozilla/") && !strings.Contains(agent, "+http") && httpLibrary.MatchString(agent)
}
