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
-- created_at is -infinity if it is not known.
CREATE TABLE likelock.stored_targets (
    key         bigint NOT NULL,
    view_count  bigint NOT NULL DEFAULT 0,
    version     bigint NOT NULL DEFAULT 0,
    created_at  timestamptz NOT NULL DEFAULT '-infinity',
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
-- One whose deltas are empty asks only for their places in the orders.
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

-- The settings of the kinds. reordered_to is NULL unless the orders are following a new weight or hot_hours, and is
-- then the last id that has been placed anew.
ALTER TABLE likelock.kinds
    ADD emoji boolean NOT NULL DEFAULT false,
    ADD hot_hours float8 NOT NULL DEFAULT 12.5 CHECK (hot_hours BETWEEN 1 AND 8760),
    ADD reordered_to text COLLATE "C";

ALTER TABLE likelock.kind_reactions
    ADD weight int NOT NULL DEFAULT 0,
    ADD self boolean NOT NULL DEFAULT true,
    ADD guests boolean NOT NULL DEFAULT false,
    ADD retired boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT weight_in_range CHECK (weight BETWEEN -100 AND 100 AND (weight = 0 OR NOT private));

-- The weight of a reaction that comes from a release without weights.
CREATE FUNCTION likelock.default_weight(name text, private boolean) RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN private THEN 0 WHEN name IN ('like', 'up') THEN 1 WHEN name IN ('dislike', 'down') THEN -1 ELSE 0 END
$$;

UPDATE likelock.kind_reactions SET weight = likelock.default_weight(name, private);

-- The values of these two are stored, so they can change only with a migration. Neither depends on the present time.
-- A target without created_at is hot by its score alone, below all others.
CREATE FUNCTION likelock.hot(score bigint, created_at timestamptz, hot_hours float8) RETURNS float8
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN isfinite(created_at)
        THEN sign(score::float8) * log(greatest(abs(score), 1)::float8) + date_part('epoch', created_at) / 3600 / hot_hours
        ELSE score - 2::float8 ^ 52 END
$$;

-- The lower bound of Wilson's interval for the share of ups, with z = 1.281552.
CREATE FUNCTION likelock.best(ups float8, downs float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN ups = 0 THEN 0 ELSE
        (ups + 1.281552 ^ 2 / 2 - 1.281552 * sqrt(ups * downs / (ups + downs) + 1.281552 ^ 2 / 4)) / (ups + downs + 1.281552 ^ 2) END
$$;

-- Each target's place in the orders of its kind. Indexes on the target's own row would slow every reaction, so this
-- table follows the queue, as the rankings do.
CREATE TABLE likelock.orders (
    target bigint NOT NULL,
    score  bigint NOT NULL,
    hot    float8 NOT NULL,
    best   float8 NOT NULL,
    shard  smallint NOT NULL,
    kind   text COLLATE "C" NOT NULL,
    id     text COLLATE "C" NOT NULL
);

-- A void takes a member's reactions that were made by created_at, and keeps them in voided_reactions.
CREATE TABLE likelock.voids (
    key        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL,
    since      timestamptz,
    id         text COLLATE "C" NOT NULL UNIQUE,
    member_id  text COLLATE "C" NOT NULL,
    owner      text COLLATE "C",
    state      text NOT NULL DEFAULT 'taking' CHECK (state IN ('taking', 'held', 'restoring')),
    reason     text NOT NULL DEFAULT ''
);
CREATE INDEX voids_by_time ON likelock.voids (created_at, id);
CREATE INDEX voids_by_member ON likelock.voids (member_id, created_at, id);

CREATE TABLE likelock.voided_reactions (
    target     bigint NOT NULL,
    void       bigint NOT NULL,
    reacted_at timestamptz NOT NULL,
    shard      smallint NOT NULL,
    timed      boolean NOT NULL,
    reaction   text COLLATE "C" NOT NULL,
    PRIMARY KEY (target, void, reaction, shard)
);
CREATE INDEX voided_reactions_by_void ON likelock.voided_reactions (void, target);

-- The key that signs guests' tokens. The first guest makes it.
CREATE TABLE likelock.guest_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret   text NOT NULL
);

-- Each of these has positions in the row's arrays. dated is the additions that came with a time of their own, and
-- notify those that the owner should hear of, which is worked out when the row is numbered.
ALTER TABLE likelock.changes ADD dated int[], ADD notify int[];

-- Each member, target and reaction that the feed has told of, as a digest, with the position of the last row that did.
-- It lacks those that were only added, on a target without an owner.
CREATE TABLE likelock.change_digests (
    digest   bigint PRIMARY KEY,
    position bigint NOT NULL
);

-- The items of a row of the feed that have a digest. A row of format 2 has no names if all are likes.
CREATE FUNCTION likelock.digests(change likelock.changes)
RETURNS TABLE (n int, id text, member text, name text, delta int, digest bigint)
LANGUAGE sql IMMUTABLE AS $$
    SELECT n::int, id, member, coalesce(name, 'like'), delta, hashtextextended(
        change.kind || ' ' || coalesce(name, 'like') || ' ' || id || E'\t' || member COLLATE "C", 0)
    FROM unnest(change.ids, change.members, change.names, change.deltas) WITH ORDINALITY AS item(id, member, name, delta, n)
    WHERE (change.owners IS NOT NULL OR -1 = ANY (change.deltas)) AND member IS NOT NULL AND (delta < 0 OR change.owners ? id)
$$;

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
CREATE INDEX stored_targets_by_time ON likelock.stored_targets (kind, created_at DESC, id);
CREATE INDEX stored_targets_by_state ON likelock.stored_targets (kind, state) WHERE state <> 'open';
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

-- Without the CTE, the planner may unpack the queue's arrays again for each target.
WITH queued AS MATERIALIZED (TABLE likelock.queued_scores)
INSERT INTO likelock.ranking_queue (size, targets, names, deltas, times)
SELECT count(*), array_agg(key), array_agg(name), array_agg(delta), array_agg(at)
FROM queued JOIN likelock.stored_targets USING (kind, id)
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

-- Step: order the targets

INSERT INTO likelock.orders (target, shard, kind, id, score, hot, best)
SELECT key, shard, kind, id, score, likelock.hot(score, created_at, 12.5), likelock.best(ups, downs)
FROM likelock.stored_targets AS target, LATERAL (
    SELECT coalesce(sum(weight * n), 0)::bigint AS score,
        coalesce(sum(n) FILTER (WHERE weight > 0), 0) AS ups, coalesce(sum(n) FILTER (WHERE weight < 0), 0) AS downs
    FROM likelock.kind_reactions, LATERAL (SELECT (counts ->> name)::bigint AS n) AS counted WHERE kind = target.kind) AS votes;

ALTER TABLE likelock.orders ADD PRIMARY KEY (target, shard);
CREATE INDEX orders_by_score ON likelock.orders (kind, score DESC, id);
CREATE INDEX orders_by_hot   ON likelock.orders (kind, hot DESC, id);
CREATE INDEX orders_by_best  ON likelock.orders (kind, best DESC, id);

-- Step: note what the change feed has told of

-- An addition can only be repeated after a removal, so those are enough, and are few.
INSERT INTO likelock.change_digests
SELECT digest, max(position) FROM likelock.changes, likelock.digests(changes)
WHERE position > 0 AND -1 = ANY (deltas) AND delta < 0 GROUP BY digest;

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
    'likelock.ranking_buckets', 'likelock.rankings', 'likelock.orders', 'likelock.searches');

DROP ROUTINE likelock.analyze_filled, likelock.adopt;
