// Package indexes finds and builds the indexes that are not in a migration, because
// they belong to tables that may be large and in use. They are built concurrently,
// which blocks no write. Every query gives the same answer without them, more slowly.
//
// It is not for other programs to import.
package indexes

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	// buildLock is the advisory lock that builds run under: "likelidx" in ASCII. It is not the
	// migrations' lock, for which every server that starts would then wait until the build ends.
	buildLock = 0x6c696b656c696478
	// buildLimit is how long a build may be silent.
	buildLimit = 24 * time.Hour
)

// wanted is a list of rows: a table, the end of the index's name, and its definition, spelled as
// pg_get_indexdef spells it. An index is known by its definition, because a copy of a table
// gives its indexes other names.
//
// The conditions are true of every row. They let only the queries that repeat them use these indexes.
// The planner could otherwise take one to find a single like, and read all the member's for each write.
const wanted = `VALUES
	('board_likes', 'by_member', $$btree (member_id, liked_at, board_id) WHERE (liked_at > '-infinity'::timestamp with time zone)$$),
	('comment_likes', 'by_member', $$btree (member_id, liked_at, comment_id) WHERE (liked_at > '-infinity'::timestamp with time zone)$$),
	('other_reactions', 'by_member',
		$$btree (member_id, kind, reaction, reacted_at, target_id) WHERE (reacted_at > '-infinity'::timestamp with time zone)$$),
	('searches', 'by_count', 'btree (count DESC, keyword)')`

// A partitioned table cannot be indexed concurrently. Each partition gets an index of its own, which
// queries use just as well. The name gets a number if it is taken, as by a table that was renamed.
const missingQuery = `
	SELECT format('%I.%I', nspname, relname) AS table, definition,
		quote_ident(CASE WHEN name_owner IS NULL OR name_owner = ANY (found.oids) THEN name ELSE name || '_' || leaf.oid END) AS name,
		coalesce(found.names[1], '') AS invalid,
		pg_has_role(relowner, 'USAGE') AS owned,
		EXISTS (SELECT FROM pg_stat_progress_create_index AS build JOIN pg_locks USING (pid)
			WHERE relation = leaf.oid AND datname = current_database()) AS building
	FROM (` + wanted + `) AS wanted(parent, suffix, definition),
		to_regclass('likelock.' || parent) AS root,
		LATERAL (SELECT root AS oid UNION SELECT relid FROM pg_partition_tree(root)) AS tree
		JOIN pg_class AS leaf ON leaf.oid = tree.oid AND relkind = 'r'
		JOIN pg_namespace ON pg_namespace.oid = relnamespace,
		concat(left(relname, 40), '_', suffix) AS name,
		LATERAL (SELECT (SELECT oid FROM pg_class WHERE relname = name::name AND relnamespace = leaf.relnamespace)) AS taken(name_owner),
		LATERAL (
			SELECT bool_or(indisvalid) AS valid, array_agg(indexrelid) AS oids, array_agg(indexrelid::regclass::text) AS names
			FROM pg_index WHERE indrelid = leaf.oid AND split_part(pg_get_indexdef(indexrelid), ' USING ', 2) = definition) AS found
	WHERE valid IS NOT TRUE
	ORDER BY relpages, relname`

// Index is an index that a table, or a partition of one, lacks. Its names are quoted for SQL.
type Index struct {
	Table, Name, Definition string
	// Invalid names what an unfinished build has left of it, or is empty.
	Invalid string
	// Owned says whether this role may build it.
	Owned bool
	// Building says that some index of the table is being built. A build can outlive the server that began it.
	Building bool
}

// Store is the indexes of one database.
type Store struct {
	db *pg.DB
}

// New returns the indexes of db.
func New(db *pg.DB) *Store { return &Store{db: db} }

// Missing lists the indexes that are yet to be built, those of small tables first.
func (s *Store) Missing(ctx context.Context) ([]Index, error) {
	return pg.Select[Index](ctx, s.db.Jobs, missingQuery)
}

// Build builds the missing indexes that this role may build, and calls begin before each. It fails
// with ErrBusy if another process is at that work. The end of ctx cancels it, and the next call starts that index again.
func (s *Store) Build(ctx context.Context, begin func(Index)) error {
	return s.db.Exclusively(ctx, buildLock, buildLimit, func(db *sqlx.DB) error {
		var missing []Index
		if err := db.SelectContext(ctx, &missing, missingQuery); err != nil {
			return err
		}
		// One index that fails must not keep the others from being built.
		var failure error
		for _, index := range missing {
			switch {
			case index.Building:
				return model.ErrBusy
			case index.Owned && ctx.Err() == nil:
				begin(index)
				if err := build(ctx, db, index); err != nil && failure == nil {
					failure = fmt.Errorf("index %s: %w", index.Name, err)
				}
			}
		}
		return failure
	})
}

func build(ctx context.Context, db *sqlx.DB, index Index) error {
	if index.Invalid != "" {
		if _, err := db.ExecContext(ctx, `DROP INDEX CONCURRENTLY IF EXISTS `+index.Invalid); err != nil {
			return err
		}
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf(`CREATE INDEX CONCURRENTLY %s ON %s USING %s`, index.Name, index.Table, index.Definition))
	return err
}
