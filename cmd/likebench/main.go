// Likebench races locking strategies through likelock's HTTP like route, on a
// PostgreSQL and a Redis that it starts itself. See docs/benchmarks.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/likelock/likelock/app/tools/bench"
	"github.com/likelock/likelock/app/tools/bench/strategy"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type command struct {
	bench.Options `embed:""`

	JSON         string `name:"json" type:"path" placeholder:"FILE" help:"Also write every measurement to this file."`
	Chart        string `type:"path" placeholder:"FILE" help:"Also write the chart of the strategies to this file, as SVG."`
	ServersChart string `type:"path" placeholder:"FILE" help:"Also write the chart of likes per second against servers to this file, as SVG."`
	Docs         string `type:"existingdir" placeholder:"DIR" help:"Also replace the figures in this folder's benchmarks.md, and its benchmarks.svg."`
}

func main() {
	strategy.ServeIfAsked()

	var c command
	parser := kong.Must(&c, kong.Name("likebench"), kong.Description("Race locking strategies through one HTTP like route."))
	if _, err := parser.Parse(os.Args[1:]); err != nil {
		parser.Errorf("%v", err)
		os.Exit(exitUsage)
	}
	if err := c.run(); err != nil {
		parser.Errorf("%v", err)
		os.Exit(exitFailed)
	}
}

func (c *command) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	outputs := []func(*bench.Report) error{printTables, c.writeJSON, c.writeCharts, (*bench.Report).Err}
	if c.Docs != "" {
		docs, err := bench.OpenDocs(c.Docs)
		if err != nil {
			return err
		}
		outputs = append(outputs, docs.Write)
	}
	report, err := bench.Run(ctx, c.Options, os.Stderr)
	if report == nil {
		return err
	}
	for _, output := range outputs {
		err = errors.Join(err, output(report))
	}
	return err
}

func printTables(report *bench.Report) error {
	_, err := fmt.Print(report.Markdown())
	return err
}

func (c *command) writeJSON(report *bench.Report) error {
	if c.JSON == "" {
		return nil
	}
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(c.JSON, append(text, '\n'), 0o600)
}

func (c *command) writeCharts(report *bench.Report) error {
	return errors.Join(writeChart(c.Chart, report.Chart), writeChart(c.ServersChart, report.ServersChart))
}

func writeChart(path string, draw func() (string, error)) error {
	if path == "" {
		return nil
	}
	chart, err := draw()
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(chart), 0o600)
}
