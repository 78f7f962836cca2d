package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	figuresBegin = "<!-- likebench --docs writes from here -->\n"
	figuresEnd   = "<!-- to here -->\n"
)

// Docs is the benchmark page, and the chart beside it.
type Docs struct{ dir string }

// OpenDocs checks that dir holds a page with a place for the figures, so that
// a wrong folder is noticed before a long race and not after it.
func OpenDocs(dir string) (Docs, error) {
	d := Docs{dir}
	_, _, err := d.prose()
	return d, err
}

func (d Docs) page() string { return filepath.Join(d.dir, "benchmarks.md") }

// prose returns the text on either side of the figures.
func (d Docs) prose() (before, after string, err error) {
	page, err := os.ReadFile(d.page())
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(page), figuresBegin)
	_, after, found := strings.Cut(rest, figuresEnd)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %q and %q", d.page(), figuresBegin, figuresEnd)
	}
	return before, after, nil
}

// Write replaces the page's figures and the chart.
func (d Docs) Write(r *Report) error {
	before, after, proseErr := d.prose()
	chart, err := r.Chart()
	if err := errors.Join(proseErr, err); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(d.page(), []byte(before+figuresBegin+"\n"+r.docsMarkdown()+"\n"+figuresEnd+after), 0o600),
		os.WriteFile(filepath.Join(d.dir, "benchmarks.svg"), []byte(chart), 0o600))
}
