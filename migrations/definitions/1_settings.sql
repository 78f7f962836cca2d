-- A statement with parameters cannot share its round trip with SET LOCAL. It takes its settings as one more
-- parameter instead, of the type local_settings: a list of names, each followed by its value.
--
-- PostgreSQL checks a parameter when it binds the statement, and this type's check applies the settings. That is
-- before the statement is planned, and before its statement_timeout starts to run. They end with the transaction,
-- so a pooler passes none of them on.

CREATE OR REPLACE FUNCTION likelock.set_local(settings text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    applied text;
BEGIN
    FOR i IN 1 .. coalesce(cardinality(settings), 0) BY 2 LOOP
        applied := set_config(settings[i], settings[i + 1], true);
    END LOOP;
    RETURN true;
END
$$;

DO $$
BEGIN
    IF to_regtype('likelock.local_settings') IS NULL THEN
        CREATE DOMAIN likelock.local_settings AS text[] CHECK (likelock.set_local(VALUE));
    END IF;
END
$$;
