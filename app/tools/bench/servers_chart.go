package bench

import (
	_ "embed" // for the chart's template
	"errors"
	"slices"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

//go:embed servers_chart.svg.tmpl
var serversChartTemplate string

// The measures of the plot, in pixels. Its bars stand on y = 0.
const (
	plotWidth  = 680
	tallestBar = 210
	widestBar  = 56
	keyWidth   = 200
)

type serversChart struct {
	Note   string
	Key    []chartColumn
	Groups []chartGroup
}

// chartGroup is the bars of one number of servers.
type chartGroup struct {
	X       float64
	Label   string
	Columns []chartColumn
}

type chartColumn struct {
	X, Width, Height, Min, Max float64
	Class, Label               string
}

// ServersChart draws likes per second on one post against the number of servers
// as SVG, for likelock, the last release and the baseline.
func (r *Report) ServersChart() (string, error) {
	classes := map[string]string{strategy.Likelock: "ours", strategy.Release: "release", strategy.RowLock: "rival"}
	chart := serversChart{Note: "256 connections; " + r.distance()}
	servers, top := r.serverCounts(hot), 1.0
	names := slices.DeleteFunc([]string{strategy.Likelock, strategy.Release, strategy.RowLock}, func(name string) bool {
		return len(servers) == 0 || r.find(name, hot, servers[0]) == nil
	})
	if len(names) == 0 {
		return "", errors.New("the chart of servers needs the workload hot, and the strategy likelock, release or rowlock")
	}
	for i, name := range names {
		chart.Key = append(chart.Key, chartColumn{X: float64(i * keyWidth), Class: classes[name], Label: strategy.Named(name).Label})
		for _, n := range servers {
			top = max(top, r.find(name, hot, n).PerSecond.Max)
		}
	}
	groupWidth, scale := plotWidth/float64(len(servers)), tallestBar/top
	width := min(widestBar, groupWidth/(float64(len(names))+0.5))
	for i, n := range servers {
		group := chartGroup{X: groupWidth * (float64(i) + 0.5), Label: serversText(n)}
		for j, name := range names {
			rate := r.find(name, hot, n).PerSecond
			group.Columns = append(group.Columns, chartColumn{
				X: width * (float64(j) - float64(len(names)-1)/2), Width: width - 4, Class: classes[name], Label: whole(rate.Median),
				Height: rate.Median * scale, Min: rate.Min * scale, Max: rate.Max * scale,
			})
		}
		chart.Groups = append(chart.Groups, group)
	}
	return draw(serversChartTemplate, chart)
}
