-- +goose Up

-- This changes two tables that are in use. Columns with a constant default are
-- added without rewriting a table, but each needs its table's lock for a moment,
-- and writes queue behind a wait for that. So it waits only briefly, and Migrate
-- tries again.
SET LOCAL lock_timeout = '200ms';

-- The sorts of thing that can be reacted to, and the reactions that each has. A
-- member has at most one reaction of a group on a target; '' is no group.
CREATE TABLE likelock.kinds (
    name text COLLATE "C" PRIMARY KEY
);

CREATE TABLE likelock.kind_reactions (
    kind       text COLLATE "C" NOT NULL REFERENCES likelock.kinds ON DELETE CASCADE,
    name       text COLLATE "C" NOT NULL,
    group_name text COLLATE "C" NOT NULL DEFAULT '',
    private    boolean NOT NULL DEFAULT false,
    PRIMARY KEY (kind, name)
);

INSERT INTO likelock.kinds VALUES ('board'), ('comment');
INSERT INTO likelock.kind_reactions VALUES ('board', 'like'), ('comment', 'like');

-- The targets of every kind but board and comment. counts maps a reaction's name
-- to its number, and may lack those that are 0. It is in the target's row, so
-- that one lock and one update serve all of the target's reactions.
CREATE TABLE likelock.other_targets (
    kind       text COLLATE "C" NOT NULL REFERENCES likelock.kinds,
    id         text COLLATE "C" NOT NULL,
    state      text NOT NULL DEFAULT 'open',
    view_count bigint NOT NULL DEFAULT 0,
    counts     jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (kind, id)
) WITH (fillfactor = 70);

-- Every reaction but the like of a board or comment.
CREATE TABLE likelock.other_reactions (
    kind       text COLLATE "C" NOT NULL,
    target_id  text COLLATE "C" NOT NULL,
    reaction   text COLLATE "C" NOT NULL,
    member_id  text COLLATE "C" NOT NULL,
    reacted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (member_id, kind, target_id, reaction)
);

-- The condition is true of every row. It lets only the queries that repeat it use
-- this index. The planner could otherwise choose it to find one member's
-- reactions, and would then read all those of a hot post for each write.
CREATE INDEX other_reactions_by_time ON likelock.other_reactions (kind, target_id, reaction, reacted_at, member_id)
    WHERE reaction <> '';

-- The owner and tags of those targets, of any kind, that have some. They are kept
-- apart so that their indexes do not slow the update of a count.
CREATE TABLE likelock.target_labels (
    kind  text COLLATE "C" NOT NULL,
    id    text COLLATE "C" NOT NULL,
    owner text COLLATE "C",
    tags  text[] COLLATE "C" NOT NULL DEFAULT '{}',
    PRIMARY KEY (kind, id)
);

CREATE INDEX target_labels_by_owner ON likelock.target_labels (owner, kind, id) WHERE owner IS NOT NULL;
CREATE INDEX target_labels_by_tag ON likelock.target_labels USING gin (tags);

CREATE TABLE likelock.bans (
    member_id text COLLATE "C" PRIMARY KEY,
    banned_at timestamptz NOT NULL
);

CREATE INDEX bans_by_time ON likelock.bans (banned_at, member_id);

-- Servers keep the kinds and the bans in memory. This row tells them, and the
-- write functions, when that is out of date. Whoever changes the kinds or the
-- bans locks it first, and gives the column a new value:
--
--     UPDATE likelock.revisions SET kinds = DEFAULT, bans = greatest(clock_timestamp(), bans + '1 microsecond')
--
-- A new ban's banned_at is that value, so bans commit in the order of banned_at.
CREATE TABLE likelock.revisions (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    kinds    bigint NOT NULL DEFAULT 1 + floor(random() * 1e15),
    bans     timestamptz NOT NULL DEFAULT now()
);

INSERT INTO likelock.revisions DEFAULT VALUES;

-- Servers that know of the tables above write 2 here.
ALTER TABLE likelock.servers ADD format int NOT NULL DEFAULT 1;

ALTER TABLE likelock.boards
    ADD state  text NOT NULL DEFAULT 'open',
    ADD counts jsonb NOT NULL DEFAULT '{}';

ALTER TABLE likelock.comments
    ADD state      text NOT NULL DEFAULT 'open',
    ADD counts     jsonb NOT NULL DEFAULT '{}',
    ADD view_count bigint NOT NULL DEFAULT 0;

-- The targets of all kinds. like_count is NULL where the kind has no table of likes.
CREATE VIEW likelock.all_targets AS
    SELECT 'board' COLLATE "C" AS kind, id, state, view_count, counts, like_count FROM likelock.boards
    UNION ALL
    SELECT 'comment' COLLATE "C", id, state, view_count, counts, like_count FROM likelock.comments
    UNION ALL
    SELECT kind, id, state, view_count, counts, NULL::bigint FROM likelock.other_targets;

-- Other programs may read the next three views.

CREATE VIEW likelock.targets AS
    SELECT kind, id, state, owner, view_count
    FROM likelock.all_targets LEFT JOIN likelock.target_labels USING (kind, id);

CREATE VIEW likelock.reaction_counts AS
    SELECT kind, id AS target_id, name AS reaction,
        coalesce(CASE WHEN name = 'like' THEN like_count END, (counts ->> name)::bigint, 0) AS count
    FROM likelock.all_targets JOIN likelock.kind_reactions USING (kind);

CREATE VIEW likelock.reactions AS
    SELECT 'board' COLLATE "C" AS kind, board_id AS target_id, 'like' COLLATE "C" AS reaction, member_id, liked_at AS reacted_at
    FROM likelock.board_likes
    UNION ALL
    SELECT 'comment' COLLATE "C", comment_id, 'like' COLLATE "C", member_id, liked_at FROM likelock.comment_likes
    UNION ALL
    SELECT kind, target_id, reaction, member_id, reacted_at FROM likelock.other_reactions WHERE reaction <> '';
