package visitor

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"
)

const chrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"

var proxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}

func request(peer, header, value string) *http.Request {
	r := &http.Request{RemoteAddr: peer + ":4711", Header: http.Header{}}
	r.Header.Set(header, value)
	return r
}

func TestAnAddressIsReadInEverySpelling(t *testing.T) {
	const v4, v6, proxy = "192.0.2.1", "2001:db8::/64", "10.0.0.1"
	for _, c := range [][3]string{
		{"X-Forwarded-For", "192.0.2.1:443", v4},
		{"X-Forwarded-For", "[2001:db8::1]", v6},
		{"X-Forwarded-For", "198.51.100.1, [2001:db8::1]:443 , 10.0.0.2:80", v6},
		{"X-Forwarded-For", "[::ffff:192.0.2.1]", v4},
		{"X-Forwarded-For", "192.0.2.1, unknown", proxy},
		{"X-Forwarded-For", "[", proxy},
		{"x-real-ip", "192.0.2.1", v4},
		{"CloudFront-Viewer-Address", "2001:db8:0:0:1:2:3:4:443", v6},
		{"CloudFront-Viewer-Address", "2001:db8::1:54321", v6},
		{"Forwarded", `for=198.51.100.1, proto=https;For="[2001:db8::1]:443";by=10.0.0.1, for=10.0.0.2`, v6},
		{"Forwarded", "for=_hidden;by=192.0.2.1", proxy},
	} {
		addresses := NewAddresses(proxies, c[0], slog.New(slog.DiscardHandler))
		assert.Equal(t, c[2], addresses.Of(request(proxy, c[0], c[1]), true), c)
		assert.Equal(t, "10.0.1.1", addresses.Of(request("10.0.1.1", c[0], c[1]), true), "from a peer that is not trusted: %s", c)
	}
}

func TestAProxyThatIsNotNamedIsWarnedOfOnce(t *testing.T) {
	const xff = "X-Forwarded-For"
	for name, c := range map[string]struct {
		peer, header, value string
		requests            int
		want                string
	}{
		"a private proxy":          {"10.0.1.1", xff, "192.0.2.%d", 1, "proxy=10.0.1.1"},
		"with another header":      {"127.0.0.1", "X-Real-IP", "192.0.2.%d", 9, "proxy=127.0.0.1"},
		"a public proxy":           {"198.51.100.1", xff, "192.0.2.%d", 9, "proxy=198.51.100.1"},
		"before a trusted one":     {"10.0.0.1", xff, "192.0.2.%d, 10.0.1.1", 9, "proxy=10.0.1.1"},
		"trusted, in other header": {"10.0.0.1", "X-Real-IP", "192.0.2.%d", 9, "--address-header"},
		"a trusted proxy":          {"10.0.0.1", xff, "192.0.2.%d", 9, ""},
		"an intranet's visitors":   {"10.0.0.1", xff, "10.0.1.%d", 9, ""},
		"no proxy":                 {"10.0.1.1", "Accept", "%d", 9, ""},
		"a few made-up headers":    {"198.51.100.1", xff, "192.0.2.%d", 4, ""},
		"an office's proxy":        {"198.51.100.1", xff, "192.168.0.%d", 9, ""},
	} {
		var log strings.Builder
		addresses := NewAddresses(proxies, xff, slog.New(slog.NewTextHandler(&log, nil)))
		for i := range c.requests {
			addresses.Of(request(c.peer, c.header, fmt.Sprintf(c.value, i)), true)
		}
		assert.Contains(t, log.String(), c.want, name)
		assert.Equal(t, min(len(c.want), 1), strings.Count(log.String(), "\n"), name)
	}
}

func TestCrawlersAreToldFromBrowsersAndApps(t *testing.T) {
	robots := NewRobots(nil, slog.New(slog.DiscardHandler))
	for want, agents := range map[bool][]string{
		true: {
			"Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Mobile Safari/537.36 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
			"Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
			"Mozilla/5.0 (compatible; Google-InspectionTool/1.0;)",
			strings.Replace(chrome, "Chrome", "HeadlessChrome", 1), chrome + " Chrome-Lighthouse",
			"facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)", "Twitterbot/1.0", "WhatsApp/2.23.20.0",
			"Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "TelegramBot (like TwitterBot)",
			"LinkedInBot/1.0 (compatible; Mozilla/5.0; Apache-HttpClient +http://www.linkedin.com)",
		},
		false: {
			"", chrome, "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
			"Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Mobile Safari/537.36",
			"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148 Instagram 340.0.0.22.109",
			"okhttp/4.12.0", "NewsReader/3 CFNetwork/1494.0.7 Darwin/23.4.0", "Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8)", "Dart/3.5 (dart:io)",
			"Go-http-client/1.1", "curl/8.5.0", "axios/1.7.2", "node-fetch/1.0", "python-requests/2.32.3", "Java/21.0.2", "GuzzleHttp/7", "ktor-client",
		},
	} {
		for _, agent := range append(agents, agents...) {
			assert.Equal(t, want, robots.Sent(request("", "User-Agent", agent)), agent)
		}
	}
}

func TestBeyondTheRateOfLookupsOnlyNewAgentsGoUnchecked(t *testing.T) {
	var verdicts []string
	var log strings.Builder
	robots := NewRobots(func(verdict string) { verdicts = append(verdicts, verdict) }, slog.New(slog.NewTextHandler(&log, nil)))
	robots.lookups = rate.NewLimiter(0, 1)
	for _, agent := range []string{"Twitterbot/1", "Twitterbot/2", "Twitterbot/3", "Twitterbot/1"} {
		assert.Equal(t, agent == "Twitterbot/1", robots.Sent(request("", "User-Agent", agent)), agent)
	}
	assert.Equal(t, []string{Crawler, Unchecked, Unchecked, Crawler}, verdicts)
	assert.Equal(t, 1, strings.Count(log.String(), "\n"))
}

func BenchmarkAUserAgent(b *testing.B) {
	for name, agent := range map[string]func(i int) string{
		"known":   func(int) string { return chrome },
		"new":     func(i int) string { return fmt.Sprint(chrome, i) },
		"longest": func(i int) string { return fmt.Sprint("Mozilla/", i, strings.Repeat("sw", maxAgentBytes)) },
	} {
		b.Run(name, func(b *testing.B) {
			robots := NewRobots(nil, slog.New(slog.DiscardHandler))
			robots.lookups.SetLimit(rate.Inf)
			for i := 0; b.Loop(); i++ {
				robots.Sent(request("", "User-Agent", agent(i)))
			}
		})
	}
}
