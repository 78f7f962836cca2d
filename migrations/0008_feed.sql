-- +goose Up

-- The change feed, and the functions by which every writer records its changes
-- for the feed and for the scores. See repository/feed.

-- retention is NULL while the feed is off. Every write reads this row, so what
-- changes often is kept apart, in feed_bounds.
CREATE TABLE likelock.feed (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    retention interval
);

INSERT INTO likelock.feed DEFAULT VALUES;

-- The feed has the changes numbered after start, up to head. Whoever numbers
-- changes locks this row.
CREATE TABLE likelock.feed_bounds (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    start          bigint NOT NULL DEFAULT 0,
    start_checksum bigint NOT NULL DEFAULT 0,
    head           bigint NOT NULL DEFAULT 0,
    head_checksum  bigint NOT NULL DEFAULT 0
);

INSERT INTO likelock.feed_bounds DEFAULT VALUES;

-- A row is the changes of one statement, column by column, so a hot post pays one
-- insert for hundreds of likes. record_changes explains the arrays.
--
-- serial is drawn while the targets' rows are locked, so it orders one target's
-- changes. It is not the order of commits, and a reader that followed it would skip
-- rows. So a row is numbered after it has committed: position is 0 until then, and
-- then the number of its last change. checksum stands for all rows up to this one.
CREATE TABLE likelock.changes (
    position bigint NOT NULL DEFAULT 0,
    serial   bigint GENERATED ALWAYS AS IDENTITY,
    checksum bigint NOT NULL DEFAULT 0,
    at       timestamptz NOT NULL DEFAULT clock_timestamp(),
    size     int NOT NULL,
    kind     text NOT NULL,
    cause    text NOT NULL,
    owners   jsonb,
    private  text[],
    ids      text[] NOT NULL,
    members  text[],
    names    text[],
    deltas   int[],
    times    timestamptz[],
    counts   bigint[],
    PRIMARY KEY (position, serial)
) WITH (toast_tuple_target = 8160);

-- Compression would run while a hot post's row is locked.
ALTER TABLE likelock.changes
    ALTER ids SET STORAGE EXTERNAL, ALTER members SET STORAGE EXTERNAL, ALTER names SET STORAGE EXTERNAL,
    ALTER deltas SET STORAGE EXTERNAL, ALTER times SET STORAGE EXTERNAL, ALTER counts SET STORAGE EXTERNAL;

-- Writers hold this advisory lock shared, and whoever turns the feed on or off
-- holds it alone. A write that found the feed off could otherwise commit after the
-- feed was turned on, and be missing from it.
CREATE FUNCTION likelock.feed_lock() RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT hashtextextended('likelock feed' COLLATE "C", 0) $$;

-- Records changes to targets whose rows the caller has locked, in the order given.
--
-- The arrays have an element for each change: the target, the member, the reaction,
-- 1 if it was added or -1 if removed, the reaction's own time, and its count right
-- after the change. names is NULL for the likes of boards and comments.
--
-- If all but ids are NULL, the targets are being deleted, and still have their labels.
-- +goose StatementBegin
CREATE FUNCTION likelock.record_changes(
    target_kind text, cause text, ids text[], members text[], names text[], deltas int[], times timestamptz[], counts bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF deltas IS NULL THEN
        WITH queued AS (INSERT INTO likelock.score_queue (size, kind) VALUES (cardinality(ids), target_kind) RETURNING serial)
        INSERT INTO likelock.score_deletions SELECT target_kind, unnest(ids), serial FROM queued;
    ELSE
        INSERT INTO likelock.score_queue (size, kind, name, ids, names, deltas, times)
        VALUES (cardinality(ids), target_kind, 'like', ids, names, deltas, times);
    END IF;

    PERFORM pg_advisory_xact_lock_shared(likelock.feed_lock());
    PERFORM FROM likelock.feed WHERE only_row AND retention IS NOT NULL;
    IF FOUND THEN
        INSERT INTO likelock.changes (size, kind, cause, owners, private, ids, members, names, deltas, times, counts)
        VALUES (cardinality(ids), target_kind, cause,
            (SELECT jsonb_object_agg(id, owner) FROM likelock.target_labels WHERE kind = target_kind AND id = ANY (ids)),
            CASE WHEN names IS NOT NULL THEN
                ARRAY(SELECT name FROM likelock.kind_reactions WHERE kind = target_kind AND private) END,
            ids, members, names, deltas, times, counts);
    END IF;
END
$$;
-- +goose StatementEnd

-- Records views of targets whose rows the caller has locked. Views whose time is
-- not known are made at -infinity, and count only in the ranking of all time.
-- +goose StatementBegin
CREATE FUNCTION likelock.record_views(target_kind text, ids text[], views bigint[], made_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO likelock.score_queue (size, kind, name, at, ids, deltas) VALUES (cardinality(ids), target_kind, 'views', made_at, ids, views);
END
$$;
-- +goose StatementEnd
