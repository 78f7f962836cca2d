-- What a site has built on the tables of formats 1 and 2 that the upgrade cannot carry over. A row that blocks stops
-- the upgrade, and any other is a warning. It only reads the catalogs, and needs the search_path pg_catalog.

-- The relations that the upgrade drops, with their columns. The published ones come back in a view of the same name.
WITH known(name, published, private) AS (VALUES
    ('boards', '{id, like_count, view_count}'::name[], '{version, state, counts}'::name[]),
    ('comments', '{id, board_id, like_count}', '{version, state, counts, view_count}'),
    ('board_likes', '{board_id, member_id, liked_at}', '{}'),
    ('comment_likes', '{comment_id, member_id, liked_at}', '{}'),
    ('other_targets', '{}', '{kind, id, state, view_count, counts}'),
    ('other_reactions', '{}', '{kind, target_id, reaction, member_id, reacted_at}'),
    ('target_labels', '{}', '{kind, id, owner, tags}'),
    ('all_targets', '{}', '{kind, id, state, view_count, counts, like_count}'),
    ('deletions', '{}', '{kind, id, version, deleted_at}'),
    ('score_queue', '{}', '{serial, size, kind, name, at, ids, names, deltas, times}'),
    ('queued_scores', '{}', '{serial, kind, id, name, at, delta}'),
    ('score_deletions', '{}', '{kind, id, serial}'),
    ('score_buckets', '{}', '{starts_at, count, tier, kind, id, name}'),
    ('scores', '{}', '{last_hour, last_day, last_week, last_month, total, kind, id, name}'),
    ('score_turn', '{}', '{only_row, due_at}'),
    ('score_rebuild', '{}', '{only_row, kind, id, run}')

-- likelock's own indexes and constraints are known by their definitions, since a copy of a table renames them.
), own_definitions(definition) AS (VALUES
    ('btree (board_id, id)'),
    ('btree (board_id, liked_at, member_id)'),
    ('btree (comment_id, liked_at, member_id)'),
    ($$btree (member_id, liked_at, board_id) WHERE (liked_at > '-infinity'::timestamp with time zone)$$),
    ($$btree (member_id, liked_at, comment_id) WHERE (liked_at > '-infinity'::timestamp with time zone)$$),
    ($$btree (kind, target_id, reaction, reacted_at, member_id) WHERE (reaction <> ''::text)$$),
    ($$btree (member_id, kind, reaction, reacted_at, target_id) WHERE (reacted_at > '-infinity'::timestamp with time zone)$$),
    ('btree (owner, kind, id) WHERE (owner IS NOT NULL)'),
    ('gin (tags)'),
    ('btree (deleted_at)'),
    ('btree (tier, starts_at)'),
    ('btree (kind, name, last_hour DESC, id) WHERE (last_hour > 0)'),
    ('btree (kind, name, last_day DESC, id) WHERE (last_day > 0)'),
    ('btree (kind, name, last_week DESC, id) WHERE (last_week > 0)'),
    ('btree (kind, name, last_month DESC, id) WHERE (last_month > 0)'),
    ('btree (kind, name, total DESC, id) WHERE (total > 0)'),
    ('FOREIGN KEY (board_id) REFERENCES likelock.boards(id)'),
    ('FOREIGN KEY (kind) REFERENCES likelock.kinds(name)'),
    ('CHECK (only_row)')

-- Those relations and their partitions.
), old AS (
    SELECT pg_class.*, known.*, pg_class.oid::regclass AS relation, pg_class.oid = root AS is_root
    FROM known, to_regclass('likelock.' || name) AS root,
        LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) AS tree(part)
        JOIN pg_class ON pg_class.oid = part

), kept_views AS (
    SELECT * FROM pg_class
    WHERE relnamespace = 'likelock'::regnamespace AND relname IN ('targets', 'reaction_counts', 'reactions')

), dropped(refclassid, refobjid) AS (
    SELECT 'pg_class'::regclass, oid FROM old
    UNION ALL SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typrelid IN (SELECT oid FROM old)
    UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE conrelid IN (SELECT oid FROM old)
    UNION ALL SELECT 'pg_proc'::regclass, oid FROM pg_proc
        WHERE pronamespace = 'likelock'::regnamespace AND proname ~ '^(apply|look_up|read|write|record)_'

-- What needs no mention: it is likelock's, or a partition's copy of something that is named already.
), unremarkable(classid, objid) AS (
    SELECT 'pg_class'::regclass, oid FROM old
    UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE indrelid IN (SELECT oid FROM old) AND (relispartition
            OR NOT indisunique AND split_part(pg_get_indexdef(indexrelid), ' USING ', 2) IN (TABLE own_definitions))
    UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
        WHERE NOT conislocal OR conparentid <> 0 OR conrelid IN (SELECT oid FROM old)
            AND (contype IN ('p', 'n') OR pg_get_constraintdef(oid) IN (TABLE own_definitions))
    UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM old)
    UNION ALL SELECT 'pg_trigger'::regclass, oid FROM pg_trigger
        WHERE tgisinternal OR tgparentid <> 0 OR tgname = 'record_deletions' AND tgrelid IN (SELECT oid FROM old)
    UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite
        WHERE rulename = '_RETURN' AND ev_class IN (SELECT oid FROM old UNION ALL SELECT oid FROM kept_views)

-- A site's objects, each with what it uses of those that are dropped. reader is set for the query of a view.
), uses AS (
    SELECT pg_depend.*, ev_class::regclass AS reader, reader.relkind AS reader_kind
    FROM pg_depend JOIN dropped USING (refclassid, refobjid)
    LEFT JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid AND rulename = '_RETURN'
    LEFT JOIN pg_class AS reader ON reader.oid = ev_class
    WHERE deptype IN ('n', 'a') AND (classid, objid) NOT IN (TABLE unremarkable)

), findings(blocks, message) AS (
    SELECT true, format('%s depends on a table or function that the upgrade drops. Drop it first%s',
        pg_describe_object(classid, objid, objsubid), CASE
            WHEN classid = 'pg_publication_rel'::regclass THEN ', with ALTER PUBLICATION ... DROP TABLE'
            ELSE '; if you still need it, build it on the new tables or views afterwards' END)
    FROM uses WHERE reader IS NULL

    UNION SELECT true, format('materialized view %s reads a table that the upgrade drops. '
        'Drop it first, and create it again afterwards', reader)
    FROM uses WHERE reader_kind = 'm'

    -- A view that groups by a primary key and selects the other columns uses that constraint.
    UNION SELECT true, format('view %s uses %s, which the upgrade drops. Rewrite it with only the published columns, '
        'or drop it', reader, string_agg(DISTINCT pg_describe_object(refclassid, refobjid, refobjsubid), ' and '))
    FROM uses WHERE reader_kind = 'v' AND NOT EXISTS (
        SELECT FROM old LEFT JOIN pg_attribute ON attrelid = old.oid AND attnum = refobjsubid
        WHERE refclassid = 'pg_class'::regclass AND refobjid = old.oid AND is_root AND published <> '{}'
            AND (refobjsubid = 0 OR attname = ANY (published)))
    GROUP BY reader

    UNION SELECT true, format('view %s must be replaced, which %I may not do. Migrate as a role that has the rights of '
        'its owner %s too, and CREATE on its schema; or drop it first, and create it again afterwards',
        reader, current_user, relowner::regrole)
    FROM uses JOIN pg_class ON pg_class.oid = reader
    WHERE reader_kind = 'v' AND (
        NOT pg_has_role(relowner, 'USAGE') OR NOT has_schema_privilege(relnamespace, 'CREATE') OR EXISTS (
            SELECT FROM pg_depend AS other, pg_identify_object(other.refclassid, other.refobjid, 0) AS used
            WHERE (other.classid, other.objid) = (uses.classid, uses.objid)
                AND NOT has_schema_privilege(to_regnamespace(used.schema)::oid, 'USAGE')))

    UNION SELECT true, format('column %I of %s is not likelock''s, and would be lost. Move it to a table of your own',
        attname, relation)
    FROM old JOIN pg_attribute ON attrelid = old.oid
    WHERE is_root AND attnum > 0 AND NOT attisdropped AND attname <> ALL (published || private)

    UNION SELECT true, format('%s has row security, which would be lost. Disable it, and give those readers a view '
        'of your own in place of their grants', relation)
    FROM old WHERE relrowsecurity

    UNION SELECT true, format('%s belongs to %s, and likelock''s other tables to %s. Give it to that role',
        relation, old.relowner::regrole, mode.relowner::regrole)
    FROM old, pg_class AS mode
    WHERE is_root AND mode.oid = to_regclass('likelock.mode') AND NOT pg_has_role(mode.relowner, old.relowner, 'USAGE')

    UNION SELECT false, format('publication %I has every table of the schema. Its subscribers will get the new tables '
        'in place of the old ones, and must be ready for them', pubname)
    FROM pg_publication_tables AS listed JOIN pg_publication USING (pubname)
    WHERE schemaname = 'likelock' AND tablename = 'mode'
        AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = pg_publication.oid AND prrelid = to_regclass('likelock.mode'))

    UNION SELECT false, format('%s is partitioned, and the new tables are not. Run docs/deploy/partition.sql afterwards',
        relation)
    FROM old WHERE is_root AND relkind = 'p'

    UNION SELECT false, format('%s is in a tablespace of its own. The new tables are in the default one', relation)
    FROM old WHERE reltablespace <> 0

    UNION SELECT false, format('view %s loses its options %s', oid::regclass, reloptions)
    FROM kept_views WHERE reloptions IS NOT NULL

    -- grants.sql gives the new tables to those who have both of these.
    UNION SELECT false, format('the grants to %s on %s end with those private relations. Grant it the published views',
        grantee::regrole, string_agg(DISTINCT relation::text, ', '))
    FROM old, aclexplode(relacl)
    WHERE is_root AND published = '{}' AND grantee <> 0 AND NOT (
        has_table_privilege(grantee, to_regclass('likelock.servers'), 'SELECT')
        AND has_table_privilege(grantee, to_regclass('likelock.board_likes'), 'SELECT'))
    GROUP BY grantee
)
SELECT blocks, message FROM findings ORDER BY message
