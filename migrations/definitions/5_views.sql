-- The seven relations that a site may read and join against. The planner can push a condition through each of
-- them, down to an index.
--
-- PostgreSQL would let a client write through a view of one table, and so delete a target without a record of it.
-- The empty subquery read_only prevents that, and costs nothing.

CREATE OR REPLACE VIEW likelock.targets AS
    SELECT kind, id, state, owner, view_count,
        (SELECT coalesce(sum(weight * (counts ->> name)::bigint), 0)::bigint FROM likelock.kind_reactions
            WHERE kind = target.kind) AS score,
        nullif(created_at, '-infinity') AS created_at, parent_kind, parent_id
    FROM likelock.stored_targets AS target, (SELECT) AS read_only;

CREATE OR REPLACE VIEW likelock.reaction_counts AS
    SELECT target.kind, target.id AS target_id, name AS reaction, coalesce((counts ->> name)::bigint, 0) AS count
    FROM likelock.stored_targets AS target, LATERAL (
        SELECT name FROM likelock.kind_reactions WHERE kind = target.kind
        UNION ALL
        SELECT name FROM jsonb_object_keys(counts) AS name WHERE likelock.is_emoji(name)) AS shown;

-- The join leaves out the reactions of deleted targets that are not yet swept. The WHERE is true of every row, and
-- lets the planner use the indexes by time and by member.
CREATE OR REPLACE VIEW likelock.reactions AS
    SELECT target.kind, target.id AS target_id, reaction, member_id, reacted_at
    FROM likelock.stored_reactions AS given
    JOIN likelock.stored_targets AS target ON target.key = given.target AND target.shard = given.shard
    WHERE given.reaction <> '' AND given.kind <> '';

CREATE OR REPLACE VIEW likelock.boards AS
    SELECT id, coalesce((counts ->> 'like')::bigint, 0) AS like_count, view_count
    FROM likelock.stored_targets, (SELECT) AS read_only WHERE kind = 'board';

CREATE OR REPLACE VIEW likelock.comments AS
    SELECT id, CASE WHEN parent_kind = 'board' THEN parent_id END AS board_id, coalesce((counts ->> 'like')::bigint, 0) AS like_count
    FROM likelock.stored_targets, (SELECT) AS read_only WHERE kind = 'comment';

CREATE OR REPLACE VIEW likelock.board_likes AS
    SELECT target_id AS board_id, member_id, reacted_at AS liked_at FROM likelock.reactions WHERE kind = 'board' AND reaction = 'like';

CREATE OR REPLACE VIEW likelock.comment_likes AS
    SELECT target_id AS comment_id, member_id, reacted_at AS liked_at FROM likelock.reactions WHERE kind = 'comment' AND reaction = 'like';
