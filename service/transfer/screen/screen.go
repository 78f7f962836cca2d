// Package screen checks the columns that an import ignores for signs that some rows
// should not be imported: likes that were taken back, down votes, or likes of another
// kind of thing.
//
// Neither a name nor a value is a sign by itself. A column's name picks the
// rules that apply to it, and those judge the values of the rows that were taken.
//
// It is not for other programs to import.
package screen

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// Subject is what an import takes every row to be.
type Subject struct {
	// Kind is that of the targets, or empty if each row names its own.
	Kind string
	// IDHeader is the file's header for the id of the target.
	IDHeader string
	// Reactions says that the rows are reactions. Reaction is which, or empty if each row names its own.
	Reactions bool
	Reaction  string
}

// Screen watches the rows of one table.
type Screen struct {
	reader  *table.Reader
	columns []*column
}

// column is what has been seen in one column. Its size does not grow with the file.
type column struct {
	table.Extra
	Subject
	// name is the header, folded.
	name  string
	rules []rule
	// seen has the first cell of each class, and distinct the first two values that are not missing.
	seen     [classes]sample
	distinct []sample
}

// sample is a cell and its line. The zero value is none.
type sample struct {
	line int
	cell string
}

// named says whether the header matches, also after a prefix that says that the column belongs to the like itself.
func (c *column) named(names *regexp.Regexp) bool {
	for _, own := range []string{"", "like", "vote", "reaction", "favorite"} {
		for _, end := range []string{"", "s", ".", "s."} {
			if rest, found := strings.CutPrefix(c.name, own+end); found && (own != "" || end == "") && names.MatchString(rest) {
				return true
			}
		}
	}
	return false
}

// New picks the columns of reader that are worth watching.
func New(reader *table.Reader, subject Subject) *Screen {
	s := &Screen{reader: reader}
	for _, extra := range reader.Extras() {
		c := &column{Extra: extra, Subject: subject, name: table.Fold(extra.Header)}
		for _, r := range rules {
			if c.named(r.names) {
				c.rules = append(c.rules, r)
			}
		}
		if len(c.rules) > 0 && !extra.Settled {
			s.columns = append(s.columns, c)
		}
	}
	return s
}

// See takes note of the reader's present row.
func (s *Screen) See() {
	for _, c := range s.columns {
		here := sample{s.reader.Line(), s.reader.At(c.At)}
		class := classify(here.cell, c.Reaction)
		if c.seen[class].line == 0 {
			c.seen[class] = here
		}
		if class != missing && (len(c.distinct) == 0 || (len(c.distinct) == 1 && table.Plain(here.cell) != table.Plain(c.distinct[0].cell))) {
			c.distinct = append(c.distinct, here)
		}
	}
}

// Verdict judges the rows seen so far. The error has a line for each column that must be settled first.
func (s *Screen) Verdict() (warnings []string, err error) {
	for _, c := range s.columns {
		for _, r := range c.rules {
			f := r.judge(c)
			if f.odd.line == 0 {
				continue
			}
			fault := table.LineError{Line: f.odd.line, Err: c.explain(f)}
			if f.harmless {
				warnings = append(warnings, fault.Error())
			} else {
				err = errors.Join(err, fault)
			}
			break
		}
	}
	return warnings, err
}

func (c *column) explain(f finding) error {
	var flags []string
	for _, kept := range f.keep {
		if table.Missing(kept.cell) {
			kept.cell = ""
		}
		flags = append(flags, "--where "+shellWord(c.Header+"="+kept.cell))
	}
	if len(flags) == 0 {
		flags = []string{"--where " + shellWord(c.Header+"!="+f.odd.cell)}
	}
	return fmt.Errorf("the column %s holds %.60q, so %s; take only the right rows, as with %s, or give --ignore-column %s if it does not matter",
		c.Header, f.odd.cell, f.meaning, strings.Join(flags, " "), shellWord(c.Header))
}

var plainWord = regexp.MustCompile(`^[\pL\d_=.:/+-]+$`)

// shellWord quotes text, so that advice can be pasted into a shell as it is.
func shellWord(text string) string {
	if text = fmt.Sprintf("%.200s", text); plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// samples gives the first cell of each of these classes that was seen, in the order of the classes.
func (c *column) samples(of ...class) (found []sample) {
	for _, class := range of {
		if c.seen[class].line > 0 {
			found = append(found, c.seen[class])
		}
	}
	return found
}

// first gives the earliest cell of any of these classes, or none.
func (c *column) first(of ...class) (earliest sample) {
	for _, s := range c.samples(of...) {
		if earliest.line == 0 || s.line < earliest.line {
			earliest = s
		}
	}
	return earliest
}

func (c *column) has(of ...class) bool { return c.first(of...).line > 0 }
