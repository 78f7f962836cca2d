package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/transfer"
	"github.com/likelock/likelock/service/transfer/table"
)

// Import is the arguments and flags of an import.
type Import struct {
	Kind string `arg:"" enum:"board-likes,comment-likes,boards,comments,reactions,targets,searches,backup" help:"What the file holds: ${enum}."`
	File string `arg:"" help:"A table as CSV, or a backup. - is standard input."`
	CommandStores

	DryRun       bool     `help:"Only check the file. Needs no database, but given one, also checks the kinds and reactions that the file names."`
	Column       []string `placeholder:"NAME=HEADER" help:"The file's header for a column, such as member_id=user_id. Repeatable."`
	Set          []string `placeholder:"NAME=VALUE" sep:"none" help:"A value for a column that the file lacks, such as kind=photo. Repeatable."`
	Where        []string `placeholder:"COLUMN=VALUE" sep:"none" help:"Take only the rows with this value, or with COLUMN!=VALUE without it. An empty value matches an empty or NULL cell. Repeatable."`
	IgnoreColumn []string `placeholder:"HEADER" sep:"none" help:"A column that looks as if it mattered, but does not. Repeatable."`
	Repeated     string   `placeholder:"sum|highest" help:"What to make of different counts for one id or keyword. Without it they refuse the file."`
	NoHeader     bool     `help:"The first row is data. The columns are named 1, 2 and so on."`
	Format       string   `placeholder:"csv|text" help:"text is what psql and MySQL write without CSV: tabs, backslash escapes and no quoting."`
	Encoding     string   `default:"utf-8" help:"Encoding of a table that has no byte-order mark, such as euc-kr or windows-1252."`
	Timezone     string   `default:"UTC" help:"Zone of times that name none, such as Asia/Seoul or +09:00."`
	DateFormat   string   `placeholder:"FORMAT" help:"For dates that do not start with the year: DD.MM.YYYY, MM/DD/YYYY, unix or unix-ms."`
	LiteralIDs   bool     `name:"literal-ids" help:"Accept ids that look as if a spreadsheet or script had altered them, such as NULL or 15.0, or like a list or a placeholder for guests."`
}

// Load checks the whole file and then, unless this is a dry run, stores it.
func (i *Import) Load(ctx context.Context, console Console) error {
	read, err := i.reader(console)
	if err != nil {
		return UsageError{err}
	}
	if i.DryRun {
		return i.check(ctx, read, console, func(checked transfer.Checked) (string, error) {
			return "nothing written (dry run)", i.tryKinds(ctx, checked, console.Log)
		})
	}
	// A wrong URL is better found before a long file than after it.
	return i.with(ctx, func(c connection) error {
		return i.check(ctx, read, console, func(checked transfer.Checked) (string, error) {
			if _, err := c.db.Migrate(ctx, console.Log); err != nil {
				return "", err
			}
			store, err := c.store(ctx, console.Log)
			if err != nil {
				return "", err
			}
			return checked.Write(ctx, store, console.Progress)
		})
	})
}

// tryKinds checks a dry run's table against the stored kinds and parents, or warns that it cannot.
func (i *Import) tryKinds(ctx context.Context, checked transfer.Checked, log *slog.Logger) error {
	rows, isTable := checked.(*transfer.Table)
	if !isTable || !rows.NamesKinds() {
		return nil
	}
	var refusal error
	err := i.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		mode, err := postgres.NewMode(c.db).Read(ctx)
		if err == nil {
			refusal = rows.CheckStore(ctx, transfer.Store{DB: c.db, Targets: postgres.NewTargets(c.db, mode.Epoch), Log: log})
		}
		return err
	})
	if err != nil {
		log.Warn("the file was not checked against the stored kinds, reactions and groups", "cause", err)
	}
	return refusal
}

type fileReader func(io.Reader) (transfer.Checked, error)

// check reads the file, hands it to then if it is good, and prints the result.
func (i *Import) check(ctx context.Context, read fileReader, console Console, then func(transfer.Checked) (string, error)) (err error) {
	file, name := os.Stdin, "standard input"
	if i.File != "-" {
		if file, err = os.Open(i.File); err != nil {
			return err
		}
		defer file.Close()
		name = i.File
	}
	var size int64
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	checked, err := read(transfer.Watch(ctx, file, "checking bytes", size, console.Progress))
	if err != nil {
		return fmt.Errorf("nothing was imported from %s:\n%w", name, err)
	}
	defer checked.Close()
	result, err := then(checked)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(console.Out, "%s, %s\n", checked, result)
	return err
}

// reader turns the flags into a way to read the file.
func (i *Import) reader(console Console) (fileReader, error) {
	kind, isTable := transfer.Kinds()[i.Kind]
	if !isTable {
		if len(i.Where)+len(i.Set)+len(i.IgnoreColumn) > 0 {
			return nil, errors.New("--where, --set and --ignore-column are for tables; a backup is restored whole")
		}
		return func(file io.Reader) (transfer.Checked, error) { return transfer.ReadBackup(file) }, nil
	}
	options, err := i.options()
	if err != nil {
		return nil, err
	}
	if options.Sum && !kind.HasCounts() {
		return nil, fmt.Errorf("--repeated sum: %s have no counts to add up", i.Kind)
	}
	if err := i.mapColumns(kind.Columns); err != nil {
		return nil, err
	}
	return func(file io.Reader) (transfer.Checked, error) {
		checked, err := transfer.ReadTable(file, kind, options)
		if err != nil {
			return nil, err
		}
		for _, warning := range checked.Warnings {
			console.Log.Warn(warning)
		}
		return checked, nil
	}, nil
}

func (i *Import) options() (options transfer.Options, err error) {
	options.LiteralIDs, options.NoHeader, options.Ignore = i.LiteralIDs, i.NoHeader, i.IgnoreColumn
	options.Sum, options.Highest = i.Repeated == "sum", i.Repeated == "highest"
	if i.Repeated != "" && !options.Sum && !options.Highest {
		return options, fmt.Errorf("--repeated: %q is not sum or highest", i.Repeated)
	}
	if options.Format = table.Format(i.Format); !slices.Contains([]table.Format{table.Unstated, table.CSV, table.Text}, options.Format) {
		return options, fmt.Errorf("--format: %q is not csv or text", i.Format)
	}
	for _, text := range i.Where {
		condition, err := table.ParseCondition(text)
		if err != nil {
			return options, fmt.Errorf("--where %q: %w", text, err)
		}
		options.Where = append(options.Where, condition)
	}
	if options.Encoding, err = table.Encoding(i.Encoding); err != nil {
		return options, fmt.Errorf("--encoding: %w", err)
	}
	if options.Dates.Format, err = table.DateFormat(i.DateFormat); err != nil {
		return options, fmt.Errorf("--date-format: %w", err)
	}
	if offset, err := time.Parse("-07:00", i.Timezone); err == nil {
		_, seconds := offset.Zone()
		options.Dates.Zone = time.FixedZone("", seconds)
	} else if options.Dates.Zone, err = time.LoadLocation(i.Timezone); err != nil {
		return options, fmt.Errorf("--timezone: %q is not a zone such as Asia/Seoul, Europe/Berlin or +09:00", i.Timezone)
	}
	return options, nil
}

func (i *Import) mapColumns(columns []table.Column) error {
	names := make([]string, len(columns))
	for at, column := range columns {
		names[at] = column.Name
	}
	find := func(flag, what, pair string) (*table.Column, string, error) {
		name, value, _ := strings.Cut(pair, "=")
		at := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if at < 0 || strings.TrimSpace(value) == "" {
			return nil, "", fmt.Errorf("%s %q: want NAME=%s, where NAME is one of %s", flag, pair, what, strings.Join(names, ", "))
		}
		return &columns[at], strings.TrimSpace(value), nil
	}
	for _, pair := range i.Column {
		column, header, err := find("--column", "HEADER", pair)
		if err != nil {
			return err
		}
		column.Header = header
	}
	for _, pair := range i.Set {
		column, value, err := find("--set", "VALUE", pair)
		if err != nil {
			return err
		}
		if column.Header != "" || column.Value != "" {
			return fmt.Errorf("--set %q: %s is already given by --column or --set", pair, column.Name)
		}
		column.Value = value
	}
	return nil
}
