-- +goose Up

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

-- The rows are copied first, since an index is built much faster than it is filled.

-- A reaction whose target is missing gets an empty one, so that likelock verify can still report and repair it.
INSERT INTO likelock.stored_targets (key, shard, kind, id, view_count, version, state, own_state, counts, parent_kind, parent_id, owner, tags)
SELECT likelock.new_key(kind, id), likelock.shard(kind, id), kind, id, view_count, version, state, own_state,
    counts || CASE WHEN like_count = 0 THEN '{}' ELSE jsonb_build_object('like', like_count) END,
    CASE WHEN board_id IS NOT NULL THEN 'board' END, board_id, owner, coalesce(tags, '{}')
FROM (
    SELECT 'board' COLLATE "C" AS kind, id, view_count, version, state, state AS own_state, counts, like_count, NULL AS board_id
    FROM likelock.boards
    UNION ALL
    SELECT 'comment', comment.id, comment.view_count, comment.version,
        CASE WHEN 'hidden' IN (comment.state, board.state) THEN 'hidden' WHEN board.state = 'locked' THEN 'locked' ELSE comment.state END,
        comment.state, comment.counts, comment.like_count, comment.board_id
    FROM likelock.comments AS comment LEFT JOIN likelock.boards AS board ON board.id = comment.board_id
    UNION ALL
    SELECT kind, id, view_count, 0, state, state, counts, 0, NULL FROM likelock.other_targets
    UNION ALL
    SELECT kind, id, 0, 0, 'open', 'open', '{}', 0, NULL FROM (
        SELECT DISTINCT kind, target_id AS id FROM likelock.reactions
        EXCEPT SELECT kind, id FROM likelock.all_targets) AS missing
) AS old LEFT JOIN likelock.target_labels USING (kind, id);

ANALYZE likelock.stored_targets;

INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
SELECT key, shard, old.kind, reaction, member_id, reacted_at
FROM likelock.reactions AS old JOIN likelock.stored_targets AS target ON (target.kind, target.id) = (old.kind, old.target_id);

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

DROP VIEW likelock.targets, likelock.reaction_counts, likelock.reactions, likelock.all_targets, likelock.queued_scores;
DROP TABLE likelock.board_likes, likelock.comment_likes, likelock.other_reactions, likelock.target_labels,
    likelock.comments, likelock.boards, likelock.other_targets, likelock.deletions,
    likelock.score_queue, likelock.score_deletions, likelock.score_buckets, likelock.scores, likelock.score_turn, likelock.score_rebuild;
DROP FUNCTION likelock.apply_boards, likelock.apply_comments, likelock.apply_other_targets,
    likelock.apply_board_likes, likelock.apply_comment_likes, likelock.apply_reactions,
    likelock.look_up_boards, likelock.look_up_comments, likelock.look_up_other_targets,
    likelock.record_changes, likelock.record_views, likelock.record_deletions;

ALTER TABLE likelock.stored_targets
    ADD PRIMARY KEY (kind, id, shard),
    ADD FOREIGN KEY (kind) REFERENCES likelock.kinds;
CREATE UNIQUE INDEX stored_targets_by_key ON likelock.stored_targets (key, shard);
CREATE INDEX stored_targets_by_parent ON likelock.stored_targets (parent_kind, parent_id, kind, id) WHERE parent_id IS NOT NULL;
CREATE INDEX stored_targets_by_owner ON likelock.stored_targets (owner, kind, id) WHERE owner IS NOT NULL;
CREATE INDEX stored_targets_by_tag ON likelock.stored_targets USING gin (tags) WHERE tags <> '{}';

-- This one serves a site's queries for the board_id of the view comments.
CREATE INDEX stored_targets_by_board ON likelock.stored_targets ((CASE WHEN parent_kind = 'board' THEN parent_id END))
    WHERE kind = 'comment';

-- The conditions of these two indexes are true of every row. They let only the queries that repeat them use the
-- indexes. The planner could otherwise choose one to find a single reaction, and would then read all those of a
-- hot post, or of a very active member, for each write.
ALTER TABLE likelock.stored_reactions ADD PRIMARY KEY (target, member_id, reaction, shard);
CREATE INDEX stored_reactions_by_time ON likelock.stored_reactions (target, reaction, reacted_at, member_id) WHERE reaction <> '';
CREATE INDEX stored_reactions_by_member ON likelock.stored_reactions (member_id, kind, reaction, reacted_at) WHERE kind <> '';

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

-- A server of format 2 may have built this one already.
CREATE INDEX IF NOT EXISTS searches_by_count ON likelock.searches (count DESC, keyword);
