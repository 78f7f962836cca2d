-- Step: create the new tables

-- Boards, comments and all other targets move into one table, and their reactions into another.
--
-- Every row that belongs to a target carries that target's shard, a number that follows from its kind and id.
-- Every unique index includes the shard, and no foreign key joins two targets. So these tables can be
-- partitioned or distributed by that column, and a write still touches one partition of each.

-- The shard of a target. It is stored, so it can never change.
CREATE FUNCTION likelock.shard(kind text, id text) RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT (hashtextextended(kind || ':' || id COLLATE "C", 0) & 32767)::smallint $$;

-- A target's key ends in its shard, so whoever has the key has both.
CREATE FUNCTION likelock.shard(key bigint) RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT (key & 32767)::smallint $$;

CREATE SEQUENCE likelock.target_keys;

CREATE FUNCTION likelock.new_key(kind text, id text) RETURNS bigint
LANGUAGE sql AS $$ SELECT nextval('likelock.target_keys') << 15 | likelock.shard(kind, id) $$;

-- One row lock orders all changes to a target and its reactions. The counts have no index and the pages keep
-- free room, so that an update of a hot row stays within its page and touches no index.
--
-- key is never used again, so a target that is deleted and created again has none of the earlier one's rows.
-- counts maps a reaction's name to its number, and may lack those that are 0. state is the strictest own_state
-- on the target or above it. version ties the row to its copy in Redis in buffered mode; 0 is "never loaded".
CREATE TABLE likelock.stored_targets (
    key         bigint NOT NULL,
    view_count  bigint NOT NULL DEFAULT 0,
    version     bigint NOT NULL DEFAULT 0,
    shard       smallint NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    state       text NOT NULL DEFAULT 'open',
    own_state   text NOT NULL DEFAULT 'open',
    counts      jsonb NOT NULL DEFAULT '{}',
    parent_kind text COLLATE "C",
    parent_id   text COLLATE "C",
    owner       text COLLATE "C",
    tags        text[] COLLATE "C" NOT NULL DEFAULT '{}'
) WITH (fillfactor = 70);

-- There is no foreign key: whoever writes a reaction holds its target's row lock, which proves that the target
-- exists. kind repeats the target's, for the lists of a member's reactions. timed is false for a reaction that was
-- imported without a time. Its reacted_at is that of the import, and it counts in no window and no day.
CREATE TABLE likelock.stored_reactions (
    target     bigint NOT NULL,
    reacted_at timestamptz NOT NULL,
    shard      smallint NOT NULL,
    timed      boolean NOT NULL DEFAULT true,
    kind       text COLLATE "C" NOT NULL,
    reaction   text COLLATE "C" NOT NULL,
    member_id  text COLLATE "C" NOT NULL
);

-- A deleted target leaves a row here for 30 days. That keeps --auto-create from creating it again, and its last
-- version tells buffered mode a deleted target from one that PostgreSQL has lost.
--
-- The reactions are swept afterwards, in the order of their members. swept_to is the member that the
-- sweep has reached, and NULL once it is done.
CREATE TABLE likelock.deleted_targets (
    key        bigint NOT NULL,
    version    bigint NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    shard      smallint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    swept_to   text COLLATE "C" DEFAULT ''
);

-- The tables behind rankings and days. A name in them is a reaction or 'views'. Writers only append to the
-- queue, in their own transactions. One server at a time adds the queue to the buckets and the rankings.
--
-- A row of the queue is the changes of one statement, column by column. A change without a time is made at
-- -infinity. A row without deltas asks for its targets to be worked out afresh, as after a delete or a repair.
CREATE TABLE likelock.ranking_queue (
    serial  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    size    int NOT NULL,
    targets bigint[] NOT NULL,
    names   text[] COLLATE "C",
    deltas  bigint[],
    times   timestamptz[]
) WITH (toast_tuple_target = 8160);

-- These rows last seconds, and compressing them would slow every large batch.
ALTER TABLE likelock.ranking_queue
    ALTER targets SET STORAGE EXTERNAL, ALTER names SET STORAGE EXTERNAL,
    ALTER deltas SET STORAGE EXTERNAL, ALTER times SET STORAGE EXTERNAL;

-- What each target got, by when. Each view or reaction is in one bucket. tier says how long the bucket is and
-- which windows include it, and falls as the bucket ages.
CREATE TABLE likelock.ranking_buckets (
    target    bigint NOT NULL,
    starts_at timestamptz NOT NULL,
    count     bigint NOT NULL,
    shard     smallint NOT NULL,
    tier      smallint NOT NULL,
    name      text COLLATE "C" NOT NULL
) WITH (fillfactor = 80);

-- The sums of those buckets in each window. total also has what is too old for a bucket, or has no time.
-- kind and id repeat the target's, since a ranking is of one kind, and its ties go by id.
CREATE TABLE likelock.rankings (
    target     bigint NOT NULL,
    last_hour  bigint NOT NULL,
    last_day   bigint NOT NULL,
    last_week  bigint NOT NULL,
    last_month bigint NOT NULL,
    total      bigint NOT NULL,
    shard      smallint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL
);

-- Whoever writes buckets or rankings locks this row, which also says when the next turn is due. rebuilt_to is
-- NULL unless all targets are being worked out afresh, and is then the last key that has been. Whoever changes
-- reactions without the queue sets it to 0.
CREATE TABLE likelock.ranking_turn (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    due_at     timestamptz NOT NULL DEFAULT now(),
    rebuilt_to bigint
);

-- Servers learn of a lifted ban from this table, which keeps it for a few minutes. ban_count lets them see
-- that they have missed nothing.
CREATE TABLE likelock.lifted_bans (
    member_id text COLLATE "C" PRIMARY KEY,
    lifted_at timestamptz NOT NULL
);

ALTER TABLE likelock.revisions ADD ban_count int NOT NULL DEFAULT 0;
UPDATE likelock.revisions SET ban_count = (SELECT count(*) FROM likelock.bans);

-- Step: copy the targets

-- Rows are copied before they are indexed, since an index is built much faster than it is filled. They are read
-- from the tables and not the views, which still show the former table where a site has swapped one.
INSERT INTO likelock.stored_targets (
    key, shard, kind, id, view_count, version, state, own_state, counts, parent_kind, parent_id, owner, tags)
SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id, view_count, version, state, own_state,
    CASE WHEN like_count = 0 THEN counts ELSE counts || jsonb_build_object('like', like_count) END,
    CASE WHEN board_id IS NOT NULL THEN 'board' END, board_id, owner, coalesce(tags, '{}')
FROM (
    SELECT 'board' COLLATE "C" AS kind, id, view_count, version, state, state AS own_state, counts, like_count,
        NULL AS board_id
    FROM likelock.boards
    UNION ALL
    SELECT 'comment', comment.id, comment.view_count, comment.version,
        CASE WHEN 'hidden' IN (comment.state, board.state) THEN 'hidden'
            WHEN board.state = 'locked' THEN 'locked' ELSE comment.state END,
        comment.state, comment.counts, comment.like_count, comment.board_id
    FROM likelock.comments AS comment LEFT JOIN likelock.boards AS board ON board.id = comment.board_id
    UNION ALL
    SELECT kind, id, view_count, 0, state, state, counts, 0, NULL FROM likelock.other_targets
) AS old LEFT JOIN likelock.target_labels USING (kind, id)
ORDER BY kind, id; -- Keys order a member's reactions of one time, as ids did, so cursors that clients hold stay good.

-- Step: index the targets

ALTER TABLE likelock.stored_targets ADD PRIMARY KEY (kind, id, shard);
CREATE UNIQUE INDEX stored_targets_by_key ON likelock.stored_targets (key, shard);
CREATE INDEX stored_targets_by_parent ON likelock.stored_targets (parent_kind, parent_id, kind, id) WHERE parent_id IS NOT NULL;
CREATE INDEX stored_targets_by_owner ON likelock.stored_targets (owner, kind, id) WHERE owner IS NOT NULL;
CREATE INDEX stored_targets_by_tag ON likelock.stored_targets USING gin (tags) WHERE tags <> '{}';

-- This one serves a site's queries for the board_id of the view comments.
CREATE INDEX stored_targets_by_board ON likelock.stored_targets ((CASE WHEN parent_kind = 'board' THEN parent_id END))
    WHERE kind = 'comment';

-- The copies below are planned by these statistics. A table that is analyzed while it is empty would be taken for
-- empty until the next time, so those of a new database are left alone.
CREATE PROCEDURE likelock.analyze_filled(VARIADIC tables regclass[]) LANGUAGE plpgsql AS $$
DECLARE
    filled regclass;
BEGIN
    FOR filled IN SELECT name FROM unnest(tables) AS name WHERE pg_relation_size(name) > 0 LOOP
        EXECUTE format('ANALYZE %s', filled);
    END LOOP;
END
$$;

CALL likelock.analyze_filled('likelock.stored_targets');

-- Step: copy the reactions

-- Labels and reactions whose target is missing get an empty one. So they are not lost, and likelock verify reports
-- the counts that differ. This function makes it on the way, which saves a second pass over all reactions.
CREATE FUNCTION likelock.adopt(of_kind text, of_id text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO likelock.stored_targets (key, shard, kind, id)
    VALUES (likelock.new_key(of_kind, of_id), likelock.shard(of_kind, of_id), of_kind, of_id) ON CONFLICT DO NOTHING;
    SELECT key FROM likelock.stored_targets WHERE kind = of_kind AND id = of_id;
$$;

INSERT INTO likelock.stored_targets (key, shard, kind, id, owner, tags)
SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id, owner, tags FROM likelock.target_labels AS old
WHERE NOT EXISTS (SELECT FROM likelock.stored_targets WHERE (kind, id) = (old.kind, old.id));

INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
SELECT coalesce(key, likelock.adopt(kind, id)), coalesce(shard, likelock.shard(kind, id)),
    kind, reaction, member_id, reacted_at
FROM (
    SELECT 'board' COLLATE "C", board_id, 'like' COLLATE "C", member_id, liked_at FROM likelock.board_likes
    UNION ALL
    SELECT 'comment' COLLATE "C", comment_id, 'like' COLLATE "C", member_id, liked_at FROM likelock.comment_likes
    UNION ALL
    SELECT kind, target_id, reaction, member_id, reacted_at FROM likelock.other_reactions
) AS old(kind, id, reaction, member_id, reacted_at) LEFT JOIN likelock.stored_targets USING (kind, id);

-- The kind of such a target may be missing too.
INSERT INTO likelock.kinds SELECT DISTINCT kind FROM likelock.stored_targets ON CONFLICT DO NOTHING;
ALTER TABLE likelock.stored_targets ADD FOREIGN KEY (kind) REFERENCES likelock.kinds;

-- Step: index the reactions by target

ALTER TABLE likelock.stored_reactions ADD PRIMARY KEY (target, member_id, reaction, shard);

-- Step: index the reactions by time

-- The conditions of this index and the next are true of every row. They let only the queries that repeat them use
-- the indexes. The planner could otherwise choose one to find a single reaction, and would then read all those of a
-- hot post, or of a very active member, for each write.
CREATE INDEX stored_reactions_by_time ON likelock.stored_reactions (target, reaction, reacted_at, member_id)
    WHERE reaction <> '';

-- Step: index the reactions by member

CREATE INDEX stored_reactions_by_member ON likelock.stored_reactions (member_id, kind, reaction, reacted_at, target)
    WHERE kind <> '';

-- Step: copy the rankings and the record of deletes

INSERT INTO likelock.deleted_targets (key, shard, kind, id, version, deleted_at, swept_to)
SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id, version, deleted_at, NULL FROM likelock.deletions;

-- The buckets and scores of a target whose delete is still in the queue are those of the deleted target.
INSERT INTO likelock.ranking_buckets (target, shard, name, tier, starts_at, count)
SELECT key, shard, name, tier, starts_at, count
FROM likelock.score_buckets AS old JOIN likelock.stored_targets USING (kind, id)
WHERE NOT EXISTS (SELECT FROM likelock.score_deletions WHERE (kind, id) = (old.kind, old.id));

INSERT INTO likelock.rankings (target, shard, kind, id, name, last_hour, last_day, last_week, last_month, total)
SELECT key, shard, kind, id, name, last_hour, last_day, last_week, last_month, total
FROM likelock.scores AS old JOIN likelock.stored_targets USING (kind, id)
WHERE NOT EXISTS (SELECT FROM likelock.score_deletions WHERE (kind, id) = (old.kind, old.id));

INSERT INTO likelock.ranking_queue (size, targets, names, deltas, times)
SELECT count(*), array_agg(key), array_agg(name), array_agg(delta), array_agg(at)
FROM likelock.queued_scores JOIN likelock.stored_targets USING (kind, id)
GROUP BY serial ORDER BY serial;

INSERT INTO likelock.ranking_turn (rebuilt_to)
SELECT CASE WHEN kind IS NOT NULL AND EXISTS (SELECT FROM likelock.stored_targets) THEN 0 END FROM likelock.score_rebuild;

-- Step: index the rankings and the record of deletes

ALTER TABLE likelock.deleted_targets ADD PRIMARY KEY (key, shard);
CREATE INDEX deleted_targets_by_id ON likelock.deleted_targets (kind, id);
CREATE INDEX deleted_targets_by_time ON likelock.deleted_targets (deleted_at) WHERE swept_to IS NULL;
CREATE INDEX deleted_targets_to_sweep ON likelock.deleted_targets (deleted_at) WHERE swept_to IS NOT NULL;

ALTER TABLE likelock.ranking_buckets ADD PRIMARY KEY (target, name, tier, starts_at, shard);
CREATE INDEX ranking_buckets_by_age ON likelock.ranking_buckets (tier, starts_at);

ALTER TABLE likelock.rankings ADD PRIMARY KEY (kind, id, name, target, shard);
CREATE INDEX rankings_by_last_hour  ON likelock.rankings (kind, name, last_hour DESC, id)  WHERE last_hour > 0;
CREATE INDEX rankings_by_last_day   ON likelock.rankings (kind, name, last_day DESC, id)   WHERE last_day > 0;
CREATE INDEX rankings_by_last_week  ON likelock.rankings (kind, name, last_week DESC, id)  WHERE last_week > 0;
CREATE INDEX rankings_by_last_month ON likelock.rankings (kind, name, last_month DESC, id) WHERE last_month > 0;
CREATE INDEX rankings_by_total      ON likelock.rankings (kind, name, total DESC, id)      WHERE total > 0;

-- Step: index the searches

-- Format 2 built this index in the background. It may be there, unfinished, or under another name.
DO $$
DECLARE
    earlier regclass;
BEGIN
    FOR earlier IN
        SELECT indexrelid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE NOT relispartition AND pg_get_indexdef(indexrelid) LIKE '% USING btree (count DESC, keyword)'
            AND ('likelock.searches'::regclass IN (indrelid, pg_partition_root(indrelid))
                OR indexrelid = to_regclass('likelock.searches_by_count'))
    LOOP
        EXECUTE format('DROP INDEX %s', earlier);
    END LOOP;
END
$$;

CREATE INDEX searches_by_count ON likelock.searches (count DESC, keyword);

-- Step: analyze the new tables

CALL likelock.analyze_filled('likelock.stored_targets', 'likelock.stored_reactions', 'likelock.deleted_targets',
    'likelock.ranking_buckets', 'likelock.rankings', 'likelock.searches');

DROP ROUTINE likelock.analyze_filled, likelock.adopt;
