-- Reading targets. look_up is a function because a function keeps its plans between calls, also behind a pooler.
-- A kept plan may date from when the tables were tiny, so its settings leave the planner no choice but the indexes.

-- A row of stored_targets as one line, which repository/postgres/snapshot.go reads. No field holds a tab or a
-- line break. The argument has no fixed type, so that the table can be swapped for a partitioned one.
CREATE OR REPLACE FUNCTION likelock.line(target anyelement) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(E'\t', target.kind, target.id, target.key, target.version, target.state, target.own_state,
        target.view_count, target.counts, coalesce(target.parent_kind, ''), coalesce(target.parent_id, ''),
        coalesce(target.owner, ''), (greatest(date_part('epoch', target.created_at), 0) * 1e6)::bigint,
        array_to_string(target.tags, E'\t'))
$$;

-- The row of a target, if it exists. The planner puts this query in the place of the call.
--
-- The index is read backwards, which BETWEEN with ORDER BY forces and equality would not. Equal keys are in the
-- order of the table's pages, so the newest version usually comes first. While a snapshot keeps the old versions
-- of a hot row alive, a forward scan would visit them all.
CREATE OR REPLACE FUNCTION likelock.find(kind text, id text)
RETURNS TABLE (key bigint, shard smallint, state text, tags text[], counts jsonb, line text)
LANGUAGE sql STABLE AS $$
    SELECT target.key, target.shard, target.state, target.tags, target.counts, likelock.line(target)
    FROM likelock.stored_targets AS target
    WHERE target.kind = $1 AND target.id BETWEEN $2 AND $2 AND target.shard = likelock.shard($1, $2)
    ORDER BY target.id DESC LIMIT 1
$$;

-- Reads targets and members' reactions to them, from one snapshot.
--
-- kinds and ids have an element for each target, and so has lines a line: the target's, or an empty one if it
-- does not exist. slots (a position in ids) and members have an element for each member of each target. mine
-- has a line for each reaction that one of those has: the position in members, a space and the name.
CREATE OR REPLACE FUNCTION likelock.look_up(
    server_epoch bigint, kinds text[], ids text[], slots int[], members text[],
    OUT kinds_revision bigint, OUT lines text, OUT mine text)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off SET enable_sort = off
AS $$
DECLARE
    reacted_keys bigint[];
BEGIN
    -- A lateral join can only be a nested loop, which keeps the order of ids.
    SELECT (SELECT revisions.kinds FROM likelock.revisions WHERE only_row AND likelock.check_epoch(server_epoch)),
        string_agg(coalesce(target.line, ''), E'\n'),
        array_agg(CASE WHEN target.counts <> '{}' THEN target.key END)
    INTO kinds_revision, lines, reacted_keys
    FROM (SELECT unnest(kinds), unnest(ids)) AS asked(kind, id)
    LEFT JOIN LATERAL likelock.find(asked.kind, asked.id) AS target ON true;

    IF cardinality(members) > 0 THEN
        SELECT string_agg(n::text || ' ' || reaction, E'\n') INTO mine
        FROM (
            SELECT reacted_keys[unnest(slots)], unnest(members), generate_series(1, cardinality(members)) OFFSET 0
        ) AS asked(key, member, n), LATERAL (
            SELECT reaction FROM likelock.stored_reactions
            WHERE target = asked.key AND shard = likelock.shard(asked.key) AND member_id = asked.member OFFSET 0) AS given;
    END IF;
END
$$;
