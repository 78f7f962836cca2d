package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// Markdown gives the figures as tables, padded to read well in a terminal too.
func (r *Report) Markdown() string {
	var sections []string
	for _, name := range []string{hot, spread, zipf, views, lone} {
		for _, servers := range r.serverCounts(name) {
			sections = append(sections, r.speedSection(name, servers))
		}
	}
	return r.join(append(sections,
		section(workloadNamed(classic).title, r.classicTable()),
		section("Limits", r.limitsTable()),
		section("Ratios, round by round", r.ratioTable()),
		section("Targets", r.targetTable()))...)
}

// docsMarkdown gives only the tables that the benchmark page keeps.
func (r *Report) docsMarkdown() string {
	return r.join(r.speedSection(hot, 1), r.speedSection(hot, 2), r.speedSection(spread, 1), r.speedSection(lone, 1))
}

func (r *Report) join(sections ...string) string {
	return "Measured on " + r.Setting + ".\n" + strings.Join(sections, "")
}

// section is empty for a table that has only its header.
func section(title string, t table) string {
	if len(t) == 1 {
		return ""
	}
	return "\n### " + title + "\n\n" + t.String()
}

func (r *Report) speedSection(workload string, servers int) string {
	return section(workloadNamed(workload).title+", "+serversText(servers), r.speedTable(workload, servers))
}

func serversText(n int) string {
	if n == 1 {
		return "1 server"
	}
	return fmt.Sprintf("%d servers", n)
}

// ratioTable compares the rates of likelock's builds and modes.
func (r *Report) ratioTable() table {
	t := table{{"Workload", "Servers", "Ratio", "Range", "Of"}}
	for _, pair := range [][2]string{
		{strategy.Candidate, strategy.Release}, {strategy.Likelock, strategy.Release}, {strategy.Buffered, strategy.Likelock},
	} {
		for _, result := range r.Results {
			if base := r.find(pair[1], result.Workload, result.Servers); result.Strategy == pair[0] && base != nil {
				ratio := result.against(base, perSecond)
				t = append(t, []string{
					workloadNamed(result.Workload).title, whole(result.Servers),
					number(ratio.Median), number(ratio.Min) + "–" + number(ratio.Max), pair[0] + " to " + pair[1],
				})
			}
		}
	}
	return t
}

func (r *Report) speedTable(workload string, servers int) table {
	t := table{slices.Concat([]string{"Strategy"}, speedColumns(), []string{"× row lock", "Count"})}
	baseline := r.find(strategy.RowLock, workload, servers).spread(perSecond).Median
	for _, s := range strategy.All() {
		if result := r.find(s.Name, workload, servers); result != nil {
			if pool := result.Rounds[0].Pool; s.Name == strategy.RowLock && pool > 0 {
				s.Label += fmt.Sprintf(", pool of %d", pool)
			}
			t = append(t, slices.Concat([]string{s.Label}, result.speedCells(), []string{number(result.PerSecond.Median / baseline), result.outcome()}))
		}
	}
	return t
}

func (r *Report) classicTable() table {
	t := table{slices.Concat([]string{"Strategy", "Servers"}, speedColumns(), []string{"× row lock", "Count"})}
	for _, result := range r.Results {
		if result.Workload == classic {
			ratio := result.PerSecond.Median / r.find(strategy.RowLock, classic, result.Servers).spread(perSecond).Median
			t = append(t, slices.Concat([]string{strategy.Named(result.Strategy).Label, whole(result.Servers)},
				result.speedCells(), []string{number(ratio), result.outcome()}))
		}
	}
	return t
}

func (r *Report) limitsTable() table {
	t := table{slices.Concat([]string{"Run"}, speedColumns(), []string{"Count"})}
	for _, result := range r.Results {
		if !slices.Contains([]string{hot, spread, zipf, views, lone, classic}, result.Workload) {
			t = append(t, slices.Concat([]string{workloadNamed(result.Workload).title}, result.speedCells(), []string{result.outcome()}))
		}
	}
	return t
}

func (r *Report) targetTable() table {
	t := table{{"Figure", "Target", "Measured", "Result"}}
	for _, target := range r.Targets {
		bound, verdict := "at least", "**missed**"
		if target.AtMost {
			bound = "at most"
		}
		if target.Met {
			verdict = "met"
		}
		t = append(t, []string{target.Name, fmt.Sprintf("%s %g%s", bound, target.Goal, target.Unit), number(target.Measured) + target.Unit, verdict})
	}
	return t
}

func speedColumns() []string {
	return []string{"Sent", "Failed", "Stored", "Per second", "Range", "p50 ms", "p99 ms"}
}

func (r *Result) speedCells() []string {
	sum, spread := r.total(), ""
	if len(r.Rounds) > 1 {
		spread = whole(r.PerSecond.Min) + "–" + whole(r.PerSecond.Max)
	}
	return []string{whole(sum.Sent), whole(sum.Failed), whole(sum.Stored), whole(r.PerSecond.Median), spread, number(r.P50.Median), number(r.P99.Median)}
}

// whole writes 12,345.
func whole[T int | int64 | float64](v T) string {
	return message.NewPrinter(language.English).Sprintf("%.0f", float64(v))
}

// number writes about three digits, and nothing for what was not measured.
func number(v float64) string {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return ""
	case v >= 100 || v == 0:
		return whole(v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	default:
		return fmt.Sprintf("%.2f", v)
	}
}

// table is rows of cells, the header first. The outer columns hold words, and
// those between them numbers, which align to the right.
type table [][]string

func (t table) String() string {
	lines := make([]string, len(t))
	rule := ""
	for column := range t[0] {
		width := 0
		for _, row := range t {
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		format, dashes := "| %*s ", strings.Repeat("-", width-1)+":"
		if column == 0 || column == len(t[0])-1 {
			format, dashes = "| %-*s ", strings.Repeat("-", width)
		}
		rule += fmt.Sprintf(format, width, dashes)
		for i, row := range t {
			lines[i] += fmt.Sprintf(format, width, row[column])
		}
	}
	return strings.Join(slices.Insert(lines, 1, rule), "|\n") + "|\n"
}
