-- +goose Up

-- The counts have no index and the pages keep free room, so that an update of
-- a hot row stays within its page and touches no index.
--
-- version ties a row to its copy in Redis in buffered mode; 0 is "never loaded".
CREATE TABLE likelock.boards (
    id         text COLLATE "C" PRIMARY KEY,
    like_count bigint NOT NULL DEFAULT 0,
    view_count bigint NOT NULL DEFAULT 0,
    version    bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);

CREATE TABLE likelock.comments (
    id         text COLLATE "C" PRIMARY KEY,
    board_id   text COLLATE "C" REFERENCES likelock.boards,
    like_count bigint NOT NULL DEFAULT 0,
    version    bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);

CREATE INDEX comments_by_board ON likelock.comments (board_id, id);

-- Likes have no foreign key. Whoever writes one holds its target's row lock,
-- which already proves that the target exists.
--
-- The primary key starts with the member so that it also finds a member's
-- likes, which saves every like a third index.
CREATE TABLE likelock.board_likes (
    board_id  text COLLATE "C" NOT NULL,
    member_id text COLLATE "C" NOT NULL,
    liked_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (member_id, board_id)
);

CREATE INDEX board_likes_by_time ON likelock.board_likes (board_id, liked_at, member_id);

CREATE TABLE likelock.comment_likes (
    comment_id text COLLATE "C" NOT NULL,
    member_id  text COLLATE "C" NOT NULL,
    liked_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (member_id, comment_id)
);

CREATE INDEX comment_likes_by_time ON likelock.comment_likes (comment_id, liked_at, member_id);
