// Command likelock counts likes, views and popular searches for a web app.
//
// Results go to standard output, and logs to standard error. The exit status is
// 0 when done, 1 when it failed, and 2 when it was called wrongly.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/app"
)

type commandLine struct {
	LogFormat string     `default:"text" enum:"text,json" help:"Format of the log: text or json."`
	LogLevel  slog.Level `default:"info" help:"Least level to log: debug, info, warn or error."`

	Dev     devCommand     `cmd:"" help:"Try it: run servers on a private PostgreSQL and Redis."`
	Serve   serveCommand   `cmd:"" help:"Migrate, then serve until SIGTERM."`
	Migrate migrateCommand `cmd:"" help:"Bring the database's schema up to date."`
	Import  importCommand  `cmd:"" help:"Load reactions, targets or searches from a table, or restore a backup."`
	Export  exportCommand  `cmd:"" help:"Print a backup of everything stored, as JSON Lines."`
	Verify  verifyCommand  `cmd:"" help:"Compare each count with its reactions."`
	Lock    lockCommand    `cmd:"" help:"Look at a target's lock in Redis, or release it."`
	Webhook webhookCommand `cmd:"" help:"Resume a webhook whose receiver has answered 410."`
	Hammer  hammerCommand  `cmd:"" help:"Load running servers, and check that their counts are exact."`
	Version versionCommand `cmd:"" help:"Print the version."`

	Healthcheck healthcheckCommand `cmd:"" help:"Exit with 0 if the server at --listen is ready."`
}

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() { os.Exit(run()) }

func run() int {
	var cli commandLine
	parser := kong.Must(&cli,
		kong.Name("likelock"),
		kong.Description("Counts likes, views and popular searches: exactly, on any number of servers."),
		kong.DefaultEnvars("LIKELOCK"),
		kong.Resolvers(kong.ResolverFunc(flagFromFile)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		return report(fmt.Errorf("%w (see likelock --help)", err), exitUsage)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	log := cli.logger()
	redis.SetLogger(redisLog{log})
	command.BindTo(ctx, (*context.Context)(nil))
	switch err := command.Run(log); {
	case err == nil:
		return 0
	case errors.As(err, new(app.UsageError)):
		return report(err, exitUsage)
	default:
		return report(err, exitFailed)
	}
}

// userInfo finds the credentials of a URL that an error quotes, as when it was given without its flag.
var userInfo = regexp.MustCompile(`(://[^:/\s]*:)\S*@`)

func report(err error, status int) int {
	fmt.Fprintln(os.Stderr, "likelock:", userInfo.ReplaceAllString(err.Error(), "${1}password@"))
	return status
}

func (cli *commandLine) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: cli.LogLevel}
	if cli.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// redisLog takes go-redis's own messages, which repeat errors that we report once.
type redisLog struct{ log *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.log.DebugContext(ctx, "go-redis", "message", fmt.Sprintf(format, args...))
}
