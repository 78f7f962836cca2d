-- +goose Up

-- The tables behind rankings and statistics. A name in them is a reaction or
-- 'views'. Writers only append to the queue, in their own transactions. One server
-- at a time adds the queue to the buckets and the scores. See repository/score.

-- A row is the changes of one statement, column by column. names is NULL if all
-- have name. A row without deltas stands for the deletes in score_deletions.
CREATE TABLE likelock.score_queue (
    serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    size   int NOT NULL,
    kind   text COLLATE "C" NOT NULL,
    name   text COLLATE "C",
    at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    ids    text[] COLLATE "C",
    names  text[] COLLATE "C",
    deltas bigint[],
    times  timestamptz[]
) WITH (toast_tuple_target = 8160);

-- These rows last seconds, and compressing them would slow every large batch.
ALTER TABLE likelock.score_queue
    ALTER ids SET STORAGE EXTERNAL, ALTER names SET STORAGE EXTERNAL,
    ALTER deltas SET STORAGE EXTERNAL, ALTER times SET STORAGE EXTERNAL;

-- The targets whose delete is still in the queue. Readers leave them out, so a
-- target that is created again never shows the numbers of the one before.
CREATE TABLE likelock.score_deletions (
    kind   text COLLATE "C" NOT NULL,
    id     text COLLATE "C" NOT NULL,
    serial bigint NOT NULL,
    PRIMARY KEY (kind, id, serial)
);

-- The queue, a change to a row, without those that a later delete makes void.
CREATE VIEW likelock.queued_scores AS
    SELECT serial, kind, change.id, coalesce(change.name, queue.name) AS name, coalesce(change.at, queue.at) AS at, delta
    FROM likelock.score_queue AS queue, unnest(ids, names, times, deltas) AS change(id, name, at, delta)
    WHERE NOT EXISTS (SELECT FROM likelock.score_deletions) OR (
        SELECT true FROM likelock.score_deletions AS deleted
        WHERE deleted.kind = queue.kind AND deleted.id = change.id AND deleted.serial > queue.serial LIMIT 1) IS NULL;

-- What each target got, by when. Each view or reaction is in one bucket. tier says
-- how long the bucket is and which scores include it, and falls as the bucket ages.
-- The defaults are for a restore, after which all buckets are sorted again.
CREATE TABLE likelock.score_buckets (
    starts_at timestamptz NOT NULL,
    count     bigint NOT NULL,
    tier      smallint NOT NULL DEFAULT 1,
    kind      text COLLATE "C" NOT NULL,
    id        text COLLATE "C" NOT NULL,
    name      text COLLATE "C" NOT NULL DEFAULT 'views',
    PRIMARY KEY (kind, id, name, tier, starts_at)
) WITH (fillfactor = 80);

CREATE INDEX score_buckets_by_age ON likelock.score_buckets (tier, starts_at);

-- The sums of those buckets in each window. total also has what is too old for a bucket.
CREATE TABLE likelock.scores (
    last_hour  bigint NOT NULL,
    last_day   bigint NOT NULL,
    last_week  bigint NOT NULL,
    last_month bigint NOT NULL,
    total      bigint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    PRIMARY KEY (kind, id, name)
);

CREATE INDEX scores_by_last_hour  ON likelock.scores (kind, name, last_hour DESC, id)  WHERE last_hour > 0;
CREATE INDEX scores_by_last_day   ON likelock.scores (kind, name, last_day DESC, id)   WHERE last_day > 0;
CREATE INDEX scores_by_last_week  ON likelock.scores (kind, name, last_week DESC, id)  WHERE last_week > 0;
CREATE INDEX scores_by_last_month ON likelock.scores (kind, name, last_month DESC, id) WHERE last_month > 0;
CREATE INDEX scores_by_total      ON likelock.scores (kind, name, total DESC, id)      WHERE total > 0;

-- Whoever writes buckets or scores locks this row, which also says when the next turn is due.
CREATE TABLE likelock.score_turn (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    due_at   timestamptz NOT NULL DEFAULT now()
);

INSERT INTO likelock.score_turn DEFAULT VALUES;

-- The last target whose buckets have been worked out from its stored reactions.
-- kind is NULL once all have been. Whoever changes reactions without the queue
-- makes that start again:
--
--     UPDATE likelock.score_rebuild SET kind = '', id = '', run = run + 1
CREATE TABLE likelock.score_rebuild (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    kind     text COLLATE "C" DEFAULT '',
    id       text COLLATE "C" NOT NULL DEFAULT '',
    run      bigint NOT NULL DEFAULT 1
);

INSERT INTO likelock.score_rebuild DEFAULT VALUES;

-- A server of format 1 deletes without the queue, so each of its heartbeats does
-- that. A check of readiness also inserts a row there, with no real time.
-- +goose StatementBegin
CREATE FUNCTION likelock.restart_score_rebuild() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE likelock.score_rebuild SET kind = '', id = '', run = run + 1;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

SET LOCAL lock_timeout = '200ms';

CREATE TRIGGER restart_score_rebuild AFTER INSERT OR UPDATE ON likelock.servers
FOR EACH ROW WHEN (NEW.format = 1 AND isfinite(NEW.seen_at)) EXECUTE FUNCTION likelock.restart_score_rebuild();
