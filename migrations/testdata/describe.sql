-- The statements that create the schema likelock, in the order of their objects' names. It leaves out the views, and
-- the functions that the definitions in $1 create. It needs the search_path pg_catalog.
WITH tables AS (
    SELECT * FROM pg_class WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'r'
), lines(relation, place, line) AS (
    SELECT attrelid, attnum::text COLLATE "C", concat_ws(' ',
        rpad(quote_ident(attname), (max(length(quote_ident(attname))) OVER (PARTITION BY attrelid))::int),
        replace(format_type(atttypid, atttypmod), 'timestamp with time zone', 'timestamptz'),
        'COLLATE ' || nullif(attcollation, typcollation)::regcollation,
        CASE WHEN attnotnull THEN 'NOT NULL' END,
        'DEFAULT ' || pg_get_expr(adbin, adrelid, true),
        'GENERATED ' || CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END || ' AS IDENTITY')
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT oid FROM tables)
    UNION ALL
    SELECT conrelid, 'constraint ' || conname, format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid, true))
    FROM pg_constraint WHERE contype <> 'n' AND conrelid IN (SELECT oid FROM tables)
), statements(part, name, statement) AS (
    SELECT 1, relname, format('CREATE SEQUENCE %s;', oid::regclass) FROM pg_class
    WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'S'
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'i')
    UNION ALL
    -- A function that takes a table's row comes after the tables.
    SELECT CASE WHEN proargtypes[0] IN (SELECT reltype FROM tables) THEN 6 WHEN provolatile = 'i' THEN 2 ELSE 3 END,
        proname, rtrim(pg_get_functiondef(oid), E'\n') || ';' FROM pg_proc
    WHERE pronamespace = 'likelock'::regnamespace AND strpos($1, 'FUNCTION likelock.' || proname || '(') = 0
    UNION ALL
    -- A table that a foreign key refers to comes before the others.
    SELECT CASE WHEN oid IN (SELECT confrelid FROM pg_constraint) THEN 4 ELSE 5 END, relname, concat_ws(E'\n',
        format(E'CREATE TABLE %s (\n    %s\n)%s;', oid::regclass,
            (SELECT string_agg(line, E',\n    ' ORDER BY place LIKE 'c%', lpad(place, 2), place) FROM lines WHERE relation = oid),
            ' WITH (' || array_to_string(reloptions, ', ') || ')'),
        (SELECT string_agg(format('ALTER TABLE %s ALTER %I SET STORAGE %s;', attrelid::regclass, attname,
                CASE attstorage WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'p' THEN 'PLAIN' END), E'\n' ORDER BY attnum)
            FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = tables.oid AND attstorage <> typstorage),
        (SELECT string_agg(replace(pg_get_indexdef(indexrelid, 0, true), ' USING btree', '') || ';', E'\n'
                ORDER BY indexrelid::regclass::text COLLATE "C")
            FROM pg_index WHERE indrelid = tables.oid
                AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = indrelid)),
        (SELECT string_agg(pg_get_triggerdef(pg_trigger.oid, true) || ';', E'\n' ORDER BY tgname)
            FROM pg_trigger WHERE tgrelid = tables.oid AND NOT tgisinternal))
    FROM tables
)
SELECT string_agg(statement, E'\n\n' ORDER BY part, name, statement COLLATE "C") || E'\n' FROM statements
