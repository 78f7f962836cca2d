package screen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// finding is a row that is not what the import takes it for. The zero value is none.
type finding struct {
	odd     sample
	meaning string
	// keep has the values of the rows that seem right.
	keep []sample
	// anySubject says that the advice holds for every kind and reaction.
	// Otherwise scope has the conditions that pick the rows for which it does.
	anySubject bool
	scope      []string
}

// explain names the line, the column and the flags that settle it.
func (f finding) explain(header string) error {
	var flags []string
	for _, condition := range f.scope {
		flags = append(flags, where(condition))
	}
	for _, kept := range f.keep {
		if table.Missing(kept.cell) {
			kept.cell = ""
		}
		flags = append(flags, where(header+"="+kept.cell))
	}
	if len(f.keep) == 0 {
		flags = append(flags, where(header+"!="+f.odd.cell))
	}
	if len(f.scope) > 0 {
		flags = append(flags, "and further imports for the other kinds and reactions")
	}
	advice := fmt.Sprintf("take only the right rows, as with %s, or %s", strings.Join(flags, " "), ignore(header))
	return refusal(header, f.odd, f.meaning, advice)
}

func refusal(header string, odd sample, meaning, advice string) error {
	err := fmt.Errorf("the column %s holds %.60q, so %s; %s", header, odd.cell, meaning, advice)
	return table.LineError{Line: odd.line, Err: err}
}

func where(condition string) string { return "--where " + shellWord(condition) }

func ignore(header string) string {
	return "give --ignore-column " + shellWord(header) + " if it does not matter"
}

var plainWord = regexp.MustCompile(`^[\pL\d_=.:/+-]+$`)

// shellWord quotes text, so that advice can be pasted into a shell as it is.
func shellWord(text string) string {
	if text = fmt.Sprintf("%.200s", text); plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
