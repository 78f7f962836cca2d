-- +goose Up

-- read_boards, write_boards, read_comments and write_comments, from one text.
-- They are functions because a function keeps its plans between calls, also
-- behind a pooler that has no prepared statements.
--
-- A kept plan may date from when the tables were tiny, so the planner is left
-- no choice. That is also why a like is looked up as "the first at or after
-- this key": given plain equality, the planner may take the index by time, and
-- then reads every like of the post.

-- +goose StatementBegin
DO $do$
DECLARE
    template constant text := $template$

-- One row for each pair of ids and members whose target exists; n is the
-- pair's position. An empty member likes nothing.
CREATE FUNCTION likelock.read_{kind}s(server_epoch bigint, ids text[], members text[])
RETURNS TABLE (n bigint, likes bigint, views bigint, parent text, row_version bigint, liked boolean)
LANGUAGE plpgsql STABLE {settings} AS $$
BEGIN
    PERFORM likelock.check_epoch(server_epoch);
    RETURN QUERY
    SELECT asked.n, target.*, asked.member <> '' AND (
            SELECT {kind}_id = asked.id FROM likelock.{kind}_likes
            WHERE (member_id, {kind}_id) >= (asked.member, asked.id) AND member_id <= asked.member
            ORDER BY member_id, {kind}_id LIMIT 1) IS TRUE
    FROM unnest(ids, members) WITH ORDINALITY AS asked(id, member, n),
    LATERAL (
        SELECT like_count, {views}, {parent}, version
        FROM likelock.{kind}s WHERE id = asked.id LIMIT 1) AS target;
END
$$;

-- Applies one batch, never waiting for a row, and returns how things stood
-- before it.
--
-- ids and new_views have one element for each target. slots (a position in
-- ids), members, effects and times have one for each member of each target.
-- An effect is 0 to keep, 1 to like, 2 to unlike and 3 to flip. A missing time
-- is the present. new_version, unless 0, goes to every target.
--
-- An outcome is 0 if the target was written, 1 if someone else holds it, and 2
-- if it does not exist.
CREATE FUNCTION likelock.write_{kind}s(
    server_epoch bigint, new_version bigint, ids text[], new_views bigint[],
    slots int[], members text[], effects int[], times timestamptz[],
    OUT outcomes int[], OUT likes bigint[], OUT views bigint[], OUT parents text[], OUT liked boolean[])
LANGUAGE plpgsql {settings} AS $$
DECLARE
    target_rows tid[];
    like_rows   tid[];
    new_likes   bigint[] := array_fill(0, ARRAY[cardinality(ids)]);
    added       int[];
    removed     tid[];
    changed     tid[];
BEGIN
    -- A lateral join can only be a nested loop, which keeps the order of ids.
    SELECT array_agg(held.ctid),
           array_agg(CASE WHEN held.ctid IS NOT NULL THEN 0
                     ELSE coalesce((SELECT 1 FROM likelock.{kind}s WHERE id = asked.id), 2) END),
           array_agg(coalesce(held.like_count, 0)),
           array_agg(coalesce(held.view_count, 0)),
           array_agg(coalesce(held.parent, ''))
    INTO target_rows, outcomes, likes, views, parents
    FROM unnest(ids) AS asked(id)
    LEFT JOIN LATERAL (
        SELECT ctid, like_count, {views} AS view_count, {parent} AS parent
        FROM likelock.{kind}s WHERE id = asked.id
        FOR NO KEY UPDATE SKIP LOCKED) AS held ON true;

    -- Each statement from here on sees all that was committed before the rows
    -- were locked. The one above may not have.
    PERFORM likelock.check_epoch(server_epoch);

    SELECT array_agg((
        SELECT CASE WHEN {kind}_id = ids[asked.slot] THEN ctid END FROM likelock.{kind}_likes
        WHERE (member_id, {kind}_id) >= (asked.member, ids[asked.slot]) AND member_id <= asked.member
        ORDER BY member_id, {kind}_id LIMIT 1))
    INTO like_rows
    FROM unnest(slots, members) AS asked(slot, member);

    liked := '{}';
    FOR i IN 1 .. cardinality(members) LOOP
        liked[i] := like_rows[i] IS NOT NULL;
        IF outcomes[slots[i]] <> 0 THEN
            CONTINUE;
        ELSIF NOT liked[i] AND effects[i] & 1 <> 0 THEN
            added := added || i;
            new_likes[slots[i]] := new_likes[slots[i]] + 1;
        ELSIF liked[i] AND effects[i] & 2 <> 0 THEN
            removed := removed || like_rows[i];
            new_likes[slots[i]] := new_likes[slots[i]] - 1;
        END IF;
    END LOOP;

    FOR i IN 1 .. cardinality(ids) LOOP
        IF outcomes[i] = 0 AND (new_likes[i] <> 0 OR new_views[i] <> 0 OR new_version <> 0) THEN
            changed := changed || target_rows[i];
        END IF;
    END LOOP;

    IF removed IS NOT NULL THEN
        DELETE FROM likelock.{kind}_likes WHERE ctid = ANY (removed);
    END IF;
    IF added IS NOT NULL THEN
        INSERT INTO likelock.{kind}_likes ({kind}_id, member_id, liked_at)
        SELECT ids[slots[a]], members[a], coalesce(times[a], clock_timestamp()) FROM unnest(added) AS a;
    END IF;
    IF changed IS NOT NULL THEN
        UPDATE likelock.{kind}s
        SET version = coalesce(nullif(new_version, 0), version),
            like_count = like_count + new_likes[array_position(target_rows, ctid)] {add_views}
        WHERE ctid = ANY (changed);
    END IF;
END
$$;

$template$;
    settings constant text := 'SET plan_cache_mode = force_generic_plan SET jit = off '
        'SET enable_seqscan = off SET enable_sort = off';
    kind record;
BEGIN
    FOR kind IN
        SELECT * FROM (VALUES
            ('board', 'view_count', $$''::text$$,
                ', view_count = view_count + new_views[array_position(target_rows, ctid)]'),
            ('comment', '0::bigint', $$coalesce(board_id, '')$$, '')
        ) AS kinds(name, views, parent, add_views)
    LOOP
        EXECUTE replace(replace(replace(replace(replace(template,
            '{settings}', settings), '{kind}', kind.name), '{views}', kind.views),
            '{parent}', kind.parent), '{add_views}', kind.add_views);
    END LOOP;
END
$do$;
-- +goose StatementEnd
