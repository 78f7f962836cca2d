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
	for _, w := range workloads() {
		for _, servers := range r.serverCounts(w.name) {
			t := r.speedTable(w.name, servers)
			if w.name == idle {
				t = r.idleTable()
			}
			sections = append(sections, section(w.title+", "+serversText(servers), t))
		}
	}
	return r.join(append(sections, section("Ratios, round by round", r.ratioTable()), section("Targets", r.targetTable()))...)
}

// docsMarkdown gives the one table that the benchmark page keeps: each strategy's likes a second on one server.
func (r *Report) docsMarkdown() string {
	t := table{{"Likes a second", "One post", "10,000 posts", "A lone client", "Count on one post"}}
	for _, s := range strategy.All() {
		rate := func(workload string) string { return number(r.find(s.Name, workload, 1).spread(perSecond).Median) }
		if result := r.find(s.Name, hot, 1); result != nil {
			t = append(t, []string{s.Label, rate(hot), rate(spread), rate(lone), r.outcomeOnOnePost(result)})
		}
	}
	return r.join("\n" + t.String())
}

// outcomeOnOnePost also names a flaw that shows only on more servers.
func (r *Report) outcomeOnOnePost(one *Result) string {
	for _, servers := range r.serverCounts(hot) {
		if more := r.find(one.Strategy, hot, servers); one.outcome() == exact && more != nil && more.outcome() != exact {
			return more.outcome() + " on " + serversText(servers)
		}
	}
	return one.outcome()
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

func serversText(n int) string {
	if n == 1 {
		return "1 server"
	}
	return fmt.Sprintf("%d servers", n)
}

// ratioTable compares likelock with its rivals, and its builds and modes with each other.
func (r *Report) ratioTable() table {
	t := table{{"Workload", "Servers", "Per second", "Per CPU second", "PostgreSQL's CPU", "Of"}}
	for _, pair := range [][2]string{
		{strategy.Candidate, strategy.Release}, {strategy.Likelock, strategy.Release}, {strategy.Likelock, strategy.Candidate},
		{strategy.Likelock, strategy.RowLock}, {strategy.Likelock, strategy.Bare},
		{strategy.Buffered, strategy.Likelock}, {strategy.Filled, strategy.Likelock},
	} {
		for _, result := range r.Results {
			base := r.find(pair[1], result.Workload, result.Servers)
			if result.Strategy != pair[0] || base == nil || result.Workload == idle {
				continue
			}
			ratio := func(figure func(Sample) float64) string { return result.against(base, figure).text() }
			t = append(t, []string{
				workloadNamed(result.Workload).title, whole(result.Servers),
				ratio(perSecond), ratio(perCPUSecond), ratio(postgresCPU), pair[0] + " to " + pair[1],
			})
		}
	}
	return t
}

func (r *Report) speedTable(workload string, servers int) table {
	t := table{{"Strategy", "Per second", "p50 ms", "p99 ms", "PostgreSQL µs", "Redis µs", "Server µs", "Per CPU second", "Count"}}
	for _, s := range strategy.All() {
		result := r.find(s.Name, workload, servers)
		if result == nil {
			continue
		}
		if pool := result.Rounds[0].Pool; s.Name == strategy.RowLock && pool > 0 {
			s.Label += fmt.Sprintf(", pool of %d", pool)
		}
		if workload == besideBatch {
			s.Label = "no server"
		}
		row := []string{s.Label, result.PerSecond.text()}
		for _, figure := range []func(Sample) float64{p50, p99, postgresCPU, redisCPU, serverCPU, perCPUSecond} {
			cell := ""
			if median := result.spread(figure).Median; median > 0 {
				cell = number(median)
			}
			row = append(row, cell)
		}
		t = append(t, append(row, result.outcome()))
	}
	return t
}

func (r *Report) idleTable() table {
	t := table{{"Strategy", "Statements a second", "Redis commands a second"}}
	for _, result := range r.Results {
		if result.Workload == idle {
			t = append(t, []string{strategy.Named(result.Strategy).Label, result.spread(statements).text(), result.spread(commands).text()})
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
		t = append(t, []string{target.Name, fmt.Sprintf("%s %.3g%s", bound, target.Goal, target.Unit), number(target.Measured) + target.Unit, verdict})
	}
	return t
}

// text gives the median, and the range if the rounds differ.
func (s Spread) text() string {
	if s.Min < s.Max {
		return number(s.Median) + " (" + number(s.Min) + "–" + number(s.Max) + ")"
	}
	return number(s.Median)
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
