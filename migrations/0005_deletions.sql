-- +goose Up

-- Redis may have a copy of a target that has no row. Either the target was
-- deleted and Redis has gone back in time, or PostgreSQL has gone back to before
-- the target was created. This table tells the two apart. It has the last
-- version of each deleted target that buffered mode had loaded, for 30 days.
-- It is bookkeeping, which a backup leaves out.
CREATE TABLE likelock.deletions (
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    version    bigint NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, id, version)
);

CREATE INDEX deletions_by_time ON likelock.deletions (deleted_at);

-- A trigger fills it, so that it also has the deletes of earlier releases and
-- of other programs, which need no right to the table. Its argument is the kind.
-- +goose StatementBegin
CREATE FUNCTION likelock.record_deletions() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO likelock.deletions (kind, id, version)
    SELECT TG_ARGV[0], id, version FROM deleted WHERE version <> 0
    ON CONFLICT DO NOTHING;

    DELETE FROM likelock.deletions WHERE (kind, id, version) IN (
        SELECT kind, id, version FROM likelock.deletions WHERE deleted_at < now() - interval '30 days'
        ORDER BY deleted_at LIMIT 1000 FOR UPDATE SKIP LOCKED);
    RETURN NULL;
END
$$;
-- +goose StatementEnd

-- CREATE TRIGGER waits for the table's writers, and new writers queue behind it.
-- So it waits only briefly, and Migrate tries again.
SET LOCAL lock_timeout = '200ms';

CREATE TRIGGER record_deletions AFTER DELETE ON likelock.boards REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION likelock.record_deletions('board');

CREATE TRIGGER record_deletions AFTER DELETE ON likelock.comments REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION likelock.record_deletions('comment');
