package bench

import (
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"github.com/likelock/likelock/service/background"
)

// measureIdle counts what a server asks of the stores while it gets no request. A
// statement is one message to PostgreSQL. Redis also counts the commands within a script.
func (r *run) measureIdle(ctx context.Context, duration time.Duration) (_ Sample, err error) {
	// The log is on only here, since counting statements during the other workloads would slow them.
	if err := r.stores.exec(ctx, `ALTER SYSTEM SET log_statement = 'all'`, `SELECT pg_reload_conf()`); err != nil {
		return Sample{}, err
	}
	defer func() {
		err = errors.Join(err, r.stores.exec(ctx, `ALTER SYSTEM RESET log_statement`, `SELECT pg_reload_conf()`))
	}()
	background.Sleep(ctx, duration/5) // A server looks for work more often just after it has had some.
	statementsBefore, commandsBefore, beforeErr := r.stores.asked(ctx)
	start := time.Now()
	background.Sleep(ctx, duration)
	statements, commands, err := r.stores.asked(ctx)
	seconds := time.Since(start).Seconds()
	const ownCommands = 1 // The first INFO is counted by the second.
	return Sample{
		Exact:      true,
		Statements: float64(statements-statementsBefore) / seconds,
		Commands:   float64(commands-commandsBefore-ownCommands) / seconds,
	}, errors.Join(beforeErr, err)
}

// asked gives the statements that PostgreSQL has logged, and the commands that Redis has run.
func (s *stores) asked(ctx context.Context) (statements, commands int, err error) {
	log, logErr := os.ReadFile(s.postgres.LogPath())
	statements = bytes.Count(log, []byte("LOG:  statement: ")) + bytes.Count(log, []byte("LOG:  execute "))
	commands, err = s.redisNumber(ctx, "Stats", "total_commands_processed")
	return statements, commands, errors.Join(logErr, err)
}
