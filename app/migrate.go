package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/background"
)

// indexCheckInterval comes between two looks for missing indexes.
const indexCheckInterval = time.Minute

// Migrate brings the database's schema up to date, and returns how many migrations that took.
func Migrate(ctx context.Context, databaseURL string, log *slog.Logger) (int, error) {
	db, err := pg.Open(ctx, databaseURL, commandLease)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	return db.Migrate(ctx, log)
}

// DescribeMigration writes what Migrate would do, and changes nothing. It fails if something stands in the way.
func DescribeMigration(ctx context.Context, databaseURL string, out io.Writer) error {
	db, err := pg.Open(ctx, databaseURL, commandLease)
	if err != nil {
		return err
	}
	defer db.Close()
	plan, err := db.PlanMigration(ctx)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, describePlan(plan)); err != nil {
		return err
	}
	if len(plan.Obstacles) > 0 {
		return errors.New("the migration would be refused")
	}
	return nil
}

func describePlan(plan pg.Plan) string {
	if len(plan.Steps) == 0 {
		return "The schema is up to date.\n"
	}
	var text strings.Builder
	text.WriteString("Nothing was changed (dry run). likelock migrate would, in one transaction:\n")
	for i, step := range plan.Steps {
		fmt.Fprintf(&text, "%4d. %s\n", i+1, step.Name)
	}
	if plan.Upgrade {
		fmt.Fprintf(&text, "\nThis is the upgrade to format %d. It cannot be undone, so back up first.\n", migrations.Format)
		fmt.Fprintf(&text, "It needs up to %d MB of free disk, and writes up to as much write-ahead log.\n", plan.Disk/1e6+1)
	}
	if len(plan.Warnings) > 0 {
		fmt.Fprintf(&text, "\nNote:\n  - %s.\n", strings.Join(plan.Warnings, ".\n  - "))
	}
	if len(plan.Obstacles) > 0 {
		fmt.Fprintf(&text, "\nIn its way:\n  - %s.\n", strings.Join(plan.Obstacles, ".\n  - "))
	} else {
		text.WriteString("\nNothing stands in its way.\n")
	}
	return text.String()
}

// watchIndexes logs and counts the indexes that someone has dropped, or left unfinished.
func (s *Server) watchIndexes(db *pg.DB, monitor monitor) {
	failures := &background.FailureLog{
		Log: s.log, Level: slog.LevelWarn,
		Failed: "an index is missing, so some requests are slow", Recovered: "no index is missing any more",
	}
	running := background.NewGroup()
	running.Go(func(ctx context.Context) {
		for ; ctx.Err() == nil; background.Sleep(ctx, indexCheckInterval) {
			missing, err := db.MissingIndexes(ctx)
			if err != nil {
				continue // That says nothing of the indexes, and the heartbeat logs an outage.
			}
			if monitor.onIndexesMissing != nil {
				monitor.onIndexesMissing(len(missing))
			}
			if len(missing) > 0 {
				err = fmt.Errorf("create %s as in migrations/schema.sql", strings.Join(missing, ", "))
			}
			failures.Report(ctx, err)
		}
	})
	s.onStop(running.Stop)
}
