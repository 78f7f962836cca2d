package pg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
)

// Plan is what Migrate would do to a database.
type Plan struct {
	// Steps is empty if the schema is up to date.
	Steps []migrations.Step
	// Upgrade says that the database has an earlier format. Disk is then the most bytes that the steps need.
	Upgrade bool
	Disk    int64
	// Obstacles stop the migration, and Warnings do not. Each names an object, and says what to do about it.
	Obstacles, Warnings []string

	// versions is those of the migrations among the steps.
	versions []int
	// isNew says that the database has no schema yet.
	isNew bool
	// owner is the role that likelock's tables belong to, if there are any.
	owner string
}

// PlanMigration changes nothing, and takes no lock that a server would wait for.
func (db *DB) PlanMigration(ctx context.Context) (plan Plan, err error) {
	err = db.TransactLong(ctx, "ISOLATION LEVEL READ COMMITTED READ ONLY", func(ctx context.Context, conn *sqlx.Conn) error {
		if _, err := conn.ExecContext(ctx, migrationSettings); err != nil {
			return err
		}
		if plan, err = readPlan(ctx, conn); err != nil || !plan.Upgrade {
			return err
		}
		err := checkNoOldServers(ctx, conn)
		if running := oldServersError(0); errors.As(err, &running) {
			plan.Obstacles = append(plan.Obstacles, running.Error())
			return nil
		}
		return err
	})
	return plan, err
}

func readPlan(ctx context.Context, conn *sqlx.Conn) (Plan, error) {
	format, err := readFormat(ctx, conn)
	if err != nil {
		return Plan{}, err
	}
	if format > migrations.Format {
		return Plan{}, fmt.Errorf("this database is in format %d, and this release knows formats up to %d; use a newer likelock",
			format, migrations.Format)
	}
	history, err := readHistory(ctx, conn, format)
	if err != nil {
		return Plan{}, err
	}

	plan := Plan{isNew: format == noFormat, Upgrade: format == unrecordedFormat}
	if format != migrations.Format {
		plan.Steps = append(plan.Steps, migrations.Step{Name: "shut out the earlier formats", Run: claimFormat})
	}
	for _, migration := range history.pending() {
		plan.Steps = append(plan.Steps, migration.Steps...)
		plan.versions = append(plan.versions, migration.Version)
	}
	// A server that restarts after a later release has migrated must leave that one's definitions in place.
	definitions, checksum := migrations.Definitions()
	if len(plan.Steps) == 0 && (history.Definitions == checksum || history.isNewer()) {
		return plan, nil
	}
	plan.Steps = append(plan.Steps,
		migrations.SQLStep("define the functions and views", definitions+`UPDATE likelock.format SET definitions = `+pq.QuoteLiteral(checksum)),
		migrations.SQLStep("grant what is new to the servers", migrations.Grants))

	if err := plan.readOwner(ctx, conn); err != nil || !plan.Upgrade {
		return plan, err
	}
	if err := plan.readObstacles(ctx, conn); err != nil {
		return plan, err
	}
	err = conn.GetContext(ctx, &plan.Disk, migrations.DiskQuery)
	return plan, err
}

func (p *Plan) readOwner(ctx context.Context, conn *sqlx.Conn) error {
	var isMember bool
	err := conn.QueryRowContext(ctx, `
		SELECT coalesce(pg_get_userbyid(owner), ''), pg_has_role(owner, 'MEMBER') IS NOT FALSE
		FROM (SELECT (SELECT relowner FROM pg_class WHERE oid = to_regclass('likelock.mode'))) AS tables(owner)`,
	).Scan(&p.owner, &isMember)
	if err == nil && !isMember {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("likelock's tables belong to %s. Run likelock migrate as that role", p.owner))
	}
	return err
}

func (p *Plan) readObstacles(ctx context.Context, conn *sqlx.Conn) error {
	var findings []struct {
		Blocks  bool
		Message string
	}
	err := conn.SelectContext(ctx, &findings, migrations.ObstaclesQuery)
	for _, found := range findings {
		if found.Blocks {
			p.Obstacles = append(p.Obstacles, found.Message)
		} else {
			p.Warnings = append(p.Warnings, found.Message)
		}
	}
	return err
}

// history is what has been applied to a database: the migrations' versions, and the checksum of the definitions.
type history struct {
	Versions    pq.Int64Array
	Definitions string
}

func readHistory(ctx context.Context, conn *sqlx.Conn, format int) (h history, err error) {
	switch format {
	case noFormat:
	case unrecordedFormat:
		err = conn.GetContext(ctx, &h, `SELECT ARRAY(SELECT version_id FROM likelock.migrations) AS versions`)
	default:
		err = conn.GetContext(ctx, &h, `
			SELECT ARRAY(SELECT version_id FROM likelock.schema_history) AS versions, definitions FROM likelock.format`)
	}
	return h, err
}

func (h history) pending() []migrations.Migration {
	return slices.DeleteFunc(migrations.All(), func(m migrations.Migration) bool {
		return slices.Contains(h.Versions, int64(m.Version))
	})
}

// isNewer says whether a later release has applied a migration.
func (h history) isNewer() bool {
	all := migrations.All()
	last := int64(all[len(all)-1].Version)
	return slices.ContainsFunc(h.Versions, func(version int64) bool { return version > last })
}

// CheckSchema fails unless the schema is the one that this release migrates to.
// With any other, a backup might leave something out.
func (db *DB) CheckSchema(ctx context.Context) error {
	var format int
	var applied history
	err := db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) (err error) {
		if format, err = readFormat(ctx, conn); err != nil || format != migrations.Format {
			return err
		}
		applied, err = readHistory(ctx, conn, format)
		return err
	})
	switch {
	case err != nil:
		return err
	case format == noFormat:
		return errors.New("this database has no likelock schema; check --database-url, or run likelock migrate")
	case format > migrations.Format || applied.isNewer():
		return errors.New("the schema is newer than this release; use the servers' release")
	case len(applied.pending()) > 0:
		return errors.New("the schema is older than this release; use the servers' release, or run likelock migrate")
	}
	return nil
}

// MissingIndexes names the schema's indexes that are absent or invalid.
func (db *DB) MissingIndexes(ctx context.Context) ([]string, error) {
	return Select[string](ctx, db.Reads, `
		SELECT name FROM unnest($1::text[]) AS name
		WHERE NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('likelock.' || name) AND indisvalid)`,
		pq.Array(migrations.Indexes()))
}
