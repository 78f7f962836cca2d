-- +goose Up

-- The first three tables are data, and a backup holds all their rows.

-- How often each keyword was searched for, of all time.
CREATE TABLE likelock.searches (
    keyword text COLLATE "C" PRIMARY KEY,
    count   bigint NOT NULL
) WITH (fillfactor = 80);

-- The recent searches again, by when they were made. Each is in two buckets:
-- one of 1 minute, kept for an hour, and one of 60 minutes, kept for a week.
CREATE TABLE likelock.search_buckets (
    keyword   text COLLATE "C" NOT NULL,
    minutes   int NOT NULL,
    starts_at timestamptz NOT NULL,
    count     bigint NOT NULL,
    PRIMARY KEY (keyword, minutes, starts_at)
) WITH (fillfactor = 80);

CREATE INDEX search_buckets_by_time ON likelock.search_buckets (minutes, starts_at);

-- Keywords that are counted but never ranked.
CREATE TABLE likelock.search_blocklist (
    keyword text COLLATE "C" PRIMARY KEY
);

-- The last two tables are bookkeeping between this database and its Redis. A
-- backup leaves them out, and a store that has only these is empty.

-- Redis starts a new log of searches whenever it restarts or loses its data.
-- last_batch is how far each log has been flushed.
CREATE TABLE likelock.search_logs (
    log        text PRIMARY KEY,
    last_batch bigint NOT NULL
);

-- Whoever writes the data behind the servers' backs, as a restore does, makes
-- them rebuild the rankings in Redis by ending the transaction with
--
--     UPDATE likelock.search_revision SET revision = DEFAULT
CREATE TABLE likelock.search_revision (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision text NOT NULL DEFAULT md5(random()::text)
);

INSERT INTO likelock.search_revision DEFAULT VALUES;
