package manual_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/service/model"
)

// assertSame compares two sets of names, and lists those that only one of them has.
func assertSame(t *testing.T, inCode, inManual []string) {
	t.Helper()
	require.NotEmpty(t, inCode)
	without := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	assert.Empty(t, without(inCode, inManual), "the manual lacks these")
	assert.Empty(t, without(inManual, inCode), "the code lacks these")
}

func help(t *testing.T, command ...string) string {
	t.Helper()
	result := apptest.Command(t, append(command, "--help")...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

func TestTheTableOfCommandsHasEveryCommand(t *testing.T) {
	t.Parallel()
	_, commands, _ := strings.Cut(help(t), "\nCommands:\n")
	var listed []string
	for _, row := range rows(t, read(t, "docs/configuration.md"), "Command") {
		listed = append(listed, spans(row[0])...)
	}
	assertSame(t, matches(`(?m)^  ([a-z]+(?: [a-z]+)?)  `, commands), listed)
}

func TestEachTableOfFlagsHasTheFlagsOfItsCommand(t *testing.T) {
	t.Parallel()
	flagsOf := func(command string) []string { return matches(`(?m)^ {6}(--[a-z-]+)`, help(t, command)) }
	logs := []string{"--log-format", "--log-level"}
	for _, c := range []struct {
		command, text string
		// shared is the flags that the table leaves to that of serve.
		shared []string
	}{
		{"serve", section(t, "docs/configuration.md", "`serve`"), nil},
		{"dev", section(t, "docs/configuration.md", "`dev`"), flagsOf("serve")},
		{"import", read(t, "docs/import.md"), append(logs, "--database-url", "--redis-url", "--redis-prefix")},
		{"hammer", read(t, "docs/hammer.md"), logs},
	} {
		t.Run(c.command, func(t *testing.T) {
			var listed []string
			for _, row := range rows(t, c.text, "Flag") {
				listed = append(listed, matches("`(--[a-z-]+)", row[0])...)
			}
			assertSame(t, slices.DeleteFunc(flagsOf(c.command), func(flag string) bool { return slices.Contains(c.shared, flag) }), listed)
		})
	}
}

func TestTheTableOfServesFlagsHasTheirDefaults(t *testing.T) {
	t.Parallel()
	listed := map[string]string{}
	for _, row := range rows(t, section(t, "docs/configuration.md", "`serve`"), "Flag") {
		// Flags in one row have a default each, or share one.
		if defaults := spans(row[1]); len(defaults) > 0 {
			for i, flag := range spans(row[0]) {
				listed[flag] = defaults[min(i, len(defaults)-1)]
			}
		}
	}
	for _, flag := range kong.Must(&app.Config{}).Model.Flags {
		assert.Equal(t, flag.Default, listed["--"+flag.Name], flag.Name)
	}
}

// A test in app/test/e2e/access compares the OpenAPI file with the server.
func TestTheTablesOfRoutesHaveEveryRoute(t *testing.T) {
	t.Parallel()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(read(t, "handler/openapi.yaml")))
	require.NoError(t, err)
	page := read(t, "docs/api.md")
	var described []string
	for path, item := range doc.Paths.Map() {
		short, versioned := strings.CutPrefix(path, "/api/v1")
		if !versioned {
			folder, _, _ := strings.Cut(path, "{")
			assert.Contains(t, page, "`"+folder)
			continue
		}
		for method := range item.Operations() {
			described = append(described, method+" "+short)
		}
	}

	// A row stands for each of its methods on each of its paths.
	var listed []string
	for _, row := range rows(t, page, "Route") {
		for _, method := range matches("`([A-Z]+)", row[0]) {
			for _, path := range matches("[` ](/[^`?]+)", row[0]) {
				listed = append(listed, method+" "+path)
			}
		}
	}
	assertSame(t, described, listed)
}

func TestTheTableOfErrorsHasEveryCodeUnderItsStatus(t *testing.T) {
	t.Parallel()
	statuses := map[string]int{"statusClientGone": 499}
	for status := 400; status < 600; status++ {
		statuses["http.Status"+strings.ReplaceAll(http.StatusText(status), " ", "")] = status
	}
	var sent []string
	handler, reasons := source(t, "handler"), source(t, "service/model")
	for _, match := range regexp.MustCompile(`problem\{([\w.]+), "(\w+)"`).FindAllStringSubmatch(handler, -1) {
		sent = append(sent, fmt.Sprint(statuses[match[1]], " ", match[2]))
	}
	for _, match := range regexp.MustCompile(`(\w+) +Reason = "(\w+)"`).FindAllStringSubmatch(reasons, -1) {
		status := matches(`model\.`+match[1]+`: +(http\.\w+)`, handler)
		require.Len(t, status, 1, "the status of %s", match[2])
		sent = append(sent, fmt.Sprint(statuses[status[0]], " ", match[2]))
	}
	for _, kind := range model.BuiltInKinds() {
		sent = append(sent, "404 "+string(kind)+"_not_found")
	}

	var listed []string
	for _, row := range rows(t, section(t, "docs/api.md", "Errors"), "Status") {
		for _, code := range spans(row[1]) {
			listed = append(listed, strings.TrimSpace(row[0])+" "+code)
		}
	}
	assertSame(t, sent, listed)
}

func TestTheTableOfMetricsHasEveryMetric(t *testing.T) {
	t.Parallel()
	var listed []string
	for _, row := range rows(t, read(t, "docs/metrics.md"), "Metric, with its labels") {
		listed = append(listed, matches("`(\\w+)", row[0])...)
	}
	assertSame(t, matches(`"(likelock_\w+)"`, source(t, "app/metrics")), listed)
}

func TestTheTableOfAlertsHasEveryAlert(t *testing.T) {
	t.Parallel()
	assertSame(t, matches(`alert: (\w+)`, read(t, "docs/deploy/alerts.yml")), matches("`(Likelock\\w+)`", read(t, "docs/metrics.md")))
}
