-- Splits each of likelock's tables that has the column shard into 8 partitions, by the hash of that column.
--
--   psql --set ON_ERROR_STOP=1 --file partition.sql "$LIKELOCK_DATABASE_URL"
--
-- Run it as the tables' owner. It is one transaction, which holds the tables' locks while it copies the rows, so
-- stop the servers first unless they are small. What it could not carry over makes it fail and change nothing.
SET statement_timeout = 0;

DO $$
DECLARE
    partitions constant int := 8;

    tables    regclass[];
    old       record;
    obstacles text;
    -- These statements make again what belongs to an old table, or reads it.
    statements text[];
    statement  text;
BEGIN
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL lock_timeout = '10s';
    SET LOCAL maintenance_work_mem = '256MB';

    tables := ARRAY(
        SELECT oid FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = 'shard'
        WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'r' AND NOT relispartition ORDER BY relname DESC);
    IF tables = '{}' THEN
        RAISE 'there is nothing to do: the tables are partitioned already, or likelock migrate has not been run';
    END IF;
    EXECUTE format('LOCK TABLE %s', array_to_string(tables, ', '));

    -- Anything else that depends on a table makes its DROP fail, which also names it.
    SELECT string_agg(name, '; ' ORDER BY name) INTO obstacles FROM (
        SELECT format('trigger %I on %s', tgname, tgrelid::regclass) FROM pg_trigger
        WHERE tgrelid = ANY (tables) AND NOT tgisinternal
        UNION ALL SELECT format('rule %I on %s', rulename, ev_class::regclass) FROM pg_rewrite WHERE ev_class = ANY (tables)
        UNION ALL SELECT format('policy %I on %s', polname, polrelid::regclass) FROM pg_policy WHERE polrelid = ANY (tables)
        UNION ALL SELECT format('statistics %I on %s', stxname, stxrelid::regclass) FROM pg_statistic_ext
        WHERE stxrelid = ANY (tables)
        UNION ALL SELECT format('row security on %s', oid::regclass) FROM pg_class WHERE oid = ANY (tables) AND relrowsecurity
        UNION ALL SELECT format('the replica identity or tablespace of %s', oid::regclass) FROM pg_class
        WHERE oid = ANY (tables) AND (relreplident <> 'd' OR reltablespace <> 0)
        UNION ALL SELECT format('publication %I of likelock.%I', pubname, tablename) FROM pg_publication_tables
        WHERE schemaname = 'likelock' AND format('likelock.%I', tablename) = ANY (tables::text[])
    ) AS found(name);
    IF obstacles IS NOT NULL THEN
        RAISE 'this script would not carry over: %', obstacles USING HINT = 'Remove those first, and add them again afterwards.';
    END IF;

    FOR old IN
        SELECT oid, oid::regclass::text AS name, relowner::regrole AS owner, relacl,
            'WITH (' || array_to_string(reloptions, ', ') || ')' AS options
        FROM pg_class WHERE oid = ANY (tables)
    LOOP
        -- A view is replaced in place, so it keeps its owner, its grants and whatever is built on it.
        statements := ARRAY(
            SELECT format('CREATE OR REPLACE VIEW %s %s AS %s',
                oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid))
            FROM pg_class WHERE relkind = 'v' AND oid IN (
                SELECT ev_class FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                WHERE refclassid = 'pg_class'::regclass AND refobjid = old.oid)
        ) || ARRAY['DROP TABLE likelock.unpartitioned'] || ARRAY(
            SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', old.name, conname, pg_get_constraintdef(oid))
            FROM pg_constraint WHERE conrelid = old.oid AND contype IN ('p', 'u', 'f', 'x', 'c')
        ) || ARRAY(
            SELECT pg_get_indexdef(indexrelid) FROM pg_index
            WHERE indrelid = old.oid AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = old.oid)
        ) || ARRAY(
            SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', old.name,
                coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
            FROM (
                SELECT NULL, old.relacl
                UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = old.oid AND NOT attisdropped
            ) AS granted(attname, acl), aclexplode(acl)
        ) || ARRAY(
            -- pg_dump reads the partitions themselves.
            SELECT format('GRANT SELECT ON %s_%s TO %s', old.name, n, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
            FROM aclexplode(old.relacl), generate_series(0, partitions - 1) AS n WHERE privilege_type = 'SELECT'
        );

        EXECUTE format('ALTER TABLE %s RENAME TO unpartitioned', old.name);
        EXECUTE format('CREATE TABLE %s (LIKE likelock.unpartitioned INCLUDING ALL EXCLUDING INDEXES EXCLUDING CONSTRAINTS) '
            'PARTITION BY HASH (shard)', old.name);
        FOR n IN 0 .. partitions - 1 LOOP
            EXECUTE format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES WITH (MODULUS %3$s, REMAINDER %2$s) %4$s',
                old.name, n, partitions, old.options);
        END LOOP;
        EXECUTE format('INSERT INTO %s SELECT * FROM likelock.unpartitioned', old.name);

        -- The new tables go to the old one's owner, and lose what default privileges have granted.
        statements := ARRAY(
            SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', relid, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
            FROM pg_partition_tree(old.name::regclass) JOIN pg_class ON oid = relid, aclexplode(relacl) WHERE grantee <> relowner
        ) || ARRAY(
            SELECT format('ALTER TABLE %s OWNER TO %s', relid, old.owner) FROM pg_partition_tree(old.name::regclass)
        ) || statements;
        FOREACH statement IN ARRAY statements LOOP
            EXECUTE statement;
        END LOOP;
        EXECUTE format('ANALYZE %s', old.name);
    END LOOP;
END
$$;
