package access_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAMistakenFlagStopsTheStartWithOneLine(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	const key, jwks = "--api-key=k ", "--jwks-url=http://127.0.0.1:0/keys "
	for flags, cause := range map[string]string{
		"--public=reads":                             "no credential",
		"--jwt-secret=hunter2":                       "at least 32 bytes",
		key + "--jwt-audience=likes":                 "need --jwt-secret or --jwks-url",
		jwks + "--jwt-issuer=me":                     "needs --jwt-issuer and --jwt-audience",
		jwks + "--jwt-audience=likes":                "needs --jwt-issuer and --jwt-audience",
		"--jwks-url=keys.json":                       "--jwks-url must be a URL",
		key + "--public=reads,member":                `reads, views, searches, not "member"`,
		key + "--cors-origin=site.test":              "--cors-origin must be like",
		key + "--cors-origin=https://site.test/blog": "no path",
		key + "--cors-origin=https://*.site.test":    "wildcard",
		key + "--cors-origin=https://bücher.test":    "xn--",
		key + "--trusted-proxy=nginx":                "--trusted-proxy must be an IP address",
		key + "--address-header=X-Real-IP":           "needs --trusted-proxy",
		key + "--address-header=X-Real-IP:":          "the name of one header",
		key + "--jwt-audience-claim=azp":             "needs --jwt-audience",
		key + "--jwt-member-claim=uid":               "needs --jwt-secret",
		jwks + "--jwt-audience=,likes":               "may not be empty",
		key + "--jwt-member-claim=":                  "may not be empty",
		key + "--search-min-members=0":               "from 1 to 1000",
		key + "--max-connections=0":                  "at least 1",
		key + "--idle-timeout=0s":                    "1s to 24h",
		key + "--shutdown-delay=1h":                  "0s to 10m",
		key + "--rate-limit=600":                     "like 600/1m",
		key + "--rate-limit=0/1m":                    "must be off, or",
		key + "--rate-limit=5/48h":                   "1s to 24h",
		key + "--metrics-listen=9090":                "--metrics-listen must be host:port",
	} {
		result := stores.Command(t, strings.Fields("serve --listen=127.0.0.1:0 "+flags)...)
		assert.Equal(t, 2, result.Status, flags)
		assert.Contains(t, result.Stderr, cause, flags)
		assert.Equal(t, 1, strings.Count(result.Stderr, "\n"), flags)
		assert.NotContains(t, result.Stderr, "hunter2")
	}
}
