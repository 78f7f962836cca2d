package bench

import (
	"cmp"
	_ "embed" // for the chart's template
	"html/template"
	"slices"
	"strings"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's measures, in pixels.
const (
	panelWidth = 490
	longestBar = 165
	rowHeight  = 25
	frameSize  = 135 // the headings above the rows, and the key below
)

type chartPanel struct {
	X           int
	Title, Note string
	Bars        []chartBar
}

type chartBar struct {
	Y                int
	Label, Class     string
	Value, Flaw      string
	Length, Min, Max float64
}

// Chart draws throughput on one server as SVG: one post beside 10,000.
func (r *Report) Chart() (string, error) {
	var chart struct {
		Width, Height, KeyY int
		Panels              []chartPanel
	}
	for i, workload := range []string{hot, spread} {
		panel := r.chartPanel(workload)
		panel.X = i * panelWidth
		chart.Panels = append(chart.Panels, panel)
		chart.Width, chart.Height = panel.X+panelWidth, max(chart.Height, frameSize+len(panel.Bars)*rowHeight)
	}
	chart.KeyY = chart.Height - rowHeight
	return draw(chartTemplate, chart)
}

func draw(text string, chart any) (string, error) {
	svg, err := template.New("chart").Parse(text)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = svg.Execute(&b, chart)
	return b.String(), err
}

// chartPanel gives the do-nothing handler as a note: as a bar it would flatten the rest.
func (r *Report) chartPanel(workload string) chartPanel {
	panel := chartPanel{Title: workloadNamed(workload).title}
	var results []*Result
	top := 1.0
	for _, s := range strategy.All() {
		switch result := r.find(s.Name, workload, 1); {
		case result == nil:
		case s.Stores():
			results, top = append(results, result), max(top, result.PerSecond.Max)
		default:
			panel.Note = "a handler that does nothing: " + whole(result.PerSecond.Median)
		}
	}
	slices.SortStableFunc(results, func(a, b *Result) int { return cmp.Compare(b.PerSecond.Median, a.PerSecond.Median) })
	for i, result := range results {
		s, rate, scale := strategy.Named(result.Strategy), result.PerSecond, longestBar/top
		bar := chartBar{
			Y: i * rowHeight, Label: s.Label, Class: "rival", Value: whole(rate.Median),
			Length: rate.Median * scale, Min: rate.Min * scale, Max: rate.Max * scale,
		}
		if s.Ours() {
			bar.Class = "ours"
		}
		if outcome := result.outcome(); outcome != exact {
			bar.Class, bar.Flaw = "flawed", outcome
		}
		panel.Bars = append(panel.Bars, bar)
	}
	return panel
}
