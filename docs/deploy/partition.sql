-- Splits likelock.board_likes into 8 partitions by the hash of the board. For the other likes, set
-- the first two values to comment_likes and comment_id, or to other_reactions and target_id.
--
--   psql --set ON_ERROR_STOP=1 --file partition.sql "$LIKELOCK_DATABASE_URL"
--
-- Run it as the table's owner. It is one transaction, which holds the table's lock
-- while it copies the rows, so stop the servers first unless the table is small.
DO $$
DECLARE
    name       constant text := 'board_likes';
    by_column  constant text := 'board_id';
    partitions constant int  := 8;

    qualified constant text := 'likelock.' || name;
    -- These statements make again what belongs to the old table, or reads it.
    statements text[];
    statement  text;
BEGIN
    SET LOCAL search_path = pg_catalog;
    SET LOCAL lock_timeout = '10s';
    EXECUTE format('LOCK TABLE %s', qualified);
    IF (SELECT relkind FROM pg_class WHERE oid = qualified::regclass) = 'p' THEN
        RAISE '% is partitioned already', qualified;
    END IF;
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = qualified::regclass)
        OR EXISTS (SELECT FROM pg_policy WHERE polrelid = qualified::regclass)
        OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = qualified::regclass)
    THEN
        RAISE '% has a trigger, foreign key, policy or publication, which this script would not carry over', qualified;
    END IF;

    statements := ARRAY(
        SELECT DISTINCT format('CREATE OR REPLACE VIEW %s AS %s', ev_class::regclass, pg_get_viewdef(ev_class))
        FROM pg_depend JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
        WHERE refobjid = qualified::regclass
    ) || ARRAY['DROP TABLE likelock.unpartitioned'] || ARRAY(
        SELECT format('ALTER TABLE %s ADD %s', qualified, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE conrelid = qualified::regclass AND contype = 'p'
    ) || ARRAY(
        SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = qualified::regclass AND indisvalid AND NOT indisprimary
    ) || ARRAY(
        SELECT format('GRANT %s ON %s TO %s', privilege_type, qualified, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl) WHERE oid = qualified::regclass
    ) || ARRAY(
        SELECT format('ALTER TABLE %s OWNER TO %s', qualified || coalesce('_' || nullif(n, -1), ''), relowner::regrole)
        FROM pg_class, generate_series(-1, partitions - 1) AS n WHERE oid = qualified::regclass
    );

    EXECUTE format('ALTER TABLE %s RENAME TO unpartitioned', qualified);
    EXECUTE format('CREATE TABLE %s (LIKE likelock.unpartitioned INCLUDING ALL EXCLUDING INDEXES) PARTITION BY HASH (%I)', qualified, by_column);
    FOR n IN 0 .. partitions - 1 LOOP
        EXECUTE format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES WITH (MODULUS %3$s, REMAINDER %2$s)', qualified, n, partitions);
    END LOOP;
    EXECUTE format('INSERT INTO %s SELECT * FROM likelock.unpartitioned', qualified);
    FOREACH statement IN ARRAY statements LOOP
        EXECUTE statement;
    END LOOP;
    EXECUTE format('ANALYZE %s', qualified);
END
$$;
