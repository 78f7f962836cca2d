//go:build deploy

package deploy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestEachAlertFiresAndIsQuietInHealth(t *testing.T) {
	t.Parallel()
	output(t, stacktest.Command(t, "promtool", "test", "rules", "testdata/alerts_test.yml"))

	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, shipped, "alerts.yml"), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, read(t, "testdata/alerts_test.yml"), `{alertname="`+alert[1]+`"}`, "no test makes it fire")
	}
}

// An alert on increase() misses a first event unless the series is there from the start.
func TestANewServerHasEveryMetricThatTheAlertsName(t *testing.T) {
	t.Parallel()
	stores, addr := apptest.NewStores(t), stacktest.Port(t).Addr()
	apptest.Serve(t, stores, "--metrics-listen", addr, "--replica-url", stores.DatabaseURL,
		"--webhook-url=http://"+stacktest.Port(t).Addr(), "--webhook-secret=whsec_"+strings.Repeat("AAAA", 10))
	scraper := apptest.NewClient(t, "http://"+addr)
	var metrics string
	for _, name := range regexp.MustCompile(`likelock_\w+`).FindAllString(read(t, shipped, "alerts.yml"), -1) {
		require.Eventually(t, func() bool {
			metrics = string(scraper.Get("/metrics").Expect(200).Body)
			return regexp.MustCompile(`\n` + name + `[ {]`).MatchString(metrics)
		}, apptest.Patience, poll, name)
	}
	lint := stacktest.Command(t, "promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	output(t, lint)
}
