// Package manual_test checks the manual against the code: its tables, its links and its guides.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const root = "../../.."

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

// read gives a file whose path is from the module's root.
func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(text)
}

// source gives the Go code of a package, without its tests.
func source(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(root, dir))
	require.NoError(t, err)
	var code strings.Builder
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			code.WriteString(read(t, filepath.Join(dir, name)))
		}
	}
	return code.String()
}

// section gives the part of a page that is under one second-level heading.
func section(t *testing.T, page, heading string) string {
	t.Helper()
	_, text, found := strings.Cut(read(t, page), "\n## "+heading+"\n")
	require.True(t, found, "%s has no section %s", page, heading)
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// rows gives the cells of each row of those tables in text whose first column has this title.
func rows(t *testing.T, text, title string) (all [][]string) {
	t.Helper()
	for _, table := range matches(`(?m)^\| `+regexp.QuoteMeta(title)+` \|.*\n\|[-:|]+\n((?:\|.*\n)+)`, text) {
		for line := range strings.Lines(table) {
			all = append(all, strings.Split(line, "|")[1:])
		}
	}
	require.NotEmpty(t, all, "there is no table of %s", title)
	return all
}

// spans gives what text has between backticks.
func spans(text string) []string { return matches("`([^`]+)`", text) }

// matches gives the first group of each match of pattern.
func matches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
