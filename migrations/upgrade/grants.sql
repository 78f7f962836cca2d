-- Gives what this transaction has created to the roles that need all of the schema, also if they have no default
-- privileges. A role that may write a heartbeat is a server's. One that may read both the heartbeats and the likes
-- reads everything, as for a backup. A role that was given only published relations gets no more.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH roles AS (
            SELECT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS name, bool_or(privilege_type = 'INSERT') AS serves
            FROM pg_class, aclexplode(relacl)
            WHERE oid = 'likelock.servers'::regclass AND grantee <> relowner AND privilege_type IN ('SELECT', 'INSERT')
                AND has_table_privilege(coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public'), 'likelock.board_likes', 'SELECT')
            GROUP BY grantee
        )
        SELECT format('GRANT %s ON %s TO %s', CASE
            WHEN NOT serves OR relkind = 'v' THEN 'SELECT'
            WHEN relkind = 'S' THEN 'USAGE'
            ELSE 'SELECT, INSERT, UPDATE, DELETE' END, oid::regclass, name)
        FROM roles, pg_class
        WHERE relnamespace = 'likelock'::regnamespace AND relkind IN ('r', 'p', 'v', 'S')
            AND age(xmin) <= 0 AND pg_get_userbyid(relowner) = current_user
        UNION ALL
        SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', oid::regprocedure, name) FROM roles, pg_proc
        WHERE pronamespace = 'likelock'::regnamespace AND age(xmin) <= 0 AND pg_get_userbyid(proowner) = current_user
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
