package manual_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	// notInAnchor is what GitHub leaves out of a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// projectFiles gives the paths of the project's files, without what a build or a run has left there.
func projectFiles(t *testing.T) (paths []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") && name != "." && name != ".ci"
		if entry.IsDir() && (hidden || name == "bin" || name == "dist" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			paths = append(paths, name)
		}
		return nil
	}))
	return paths
}

func anchors(t *testing.T, page string) (all []string) {
	t.Helper()
	for _, heading := range matches(`(?m)^#+ (.*)`, codeBlock.ReplaceAllString(read(t, page), "")) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}

// assertResolves checks that the file at target exists, and has the anchor unless that is empty.
func assertResolves(t *testing.T, from, target, anchor string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(root, target)); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, target)
	} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
		t.Errorf("%s refers to %s#%s, and there is no such heading", from, target, anchor)
	}
}

func TestEveryRelativeLinkInMarkdownResolves(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, page := range projectFiles(t) {
		if path.Ext(page) != ".md" {
			continue
		}
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(read(t, page), ""), "")
		for _, link := range matches(`\]\(([^):]+)\)`, prose) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			assertResolves(t, page, target, anchor)
			checked++
		}
	}
	assert.Greater(t, checked, 50)
}

func TestEveryPageThatAFileNamesExists(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, file := range projectFiles(t) {
		for _, reference := range matches(`\b(docs/[\w-]+\.md(?:#[\w-]+)?)`, read(t, file)) {
			target, anchor, _ := strings.Cut(reference, "#")
			assertResolves(t, file, target, anchor)
			checked++
		}
	}
	assert.Greater(t, checked, 20)
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	t.Parallel()
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	require.NoError(t, err)
	assertSame(t, pages, matches(`\((docs/[\w-]+\.md)\)`, section(t, "README.md", "Manual")))
}
