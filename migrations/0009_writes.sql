-- +goose Up

-- The functions that read and write batches of targets. They are functions
-- because a function keeps its plans between calls, also behind a pooler.
--
-- A kept plan may date from when the tables were tiny, so the planner is left no
-- choice: rows are found by index, one at a time, and then changed by their ctid.
-- A ctid is unique only within a partition, so each such statement also checks
-- the row's key or partition.
--
-- A target's row is found by reading the index backwards, which BETWEEN with ORDER BY
-- forces and equality would not. Equal keys are in the order of the table's pages, so the
-- newest version usually comes first. While a snapshot keeps the old versions of a hot
-- row alive, a forward scan would visit them all for each batch.
--
-- In every function an effect is 0 to keep, 1 to add, 2 to remove and 3 to flip,
-- and a missing time is the present.

-- Fails unless a statement wrote as many rows as it was meant to. A trigger that
-- skipped one would otherwise leave a count that differs from its rows.
-- +goose StatementBegin
CREATE FUNCTION likelock.check_written(written bigint, meant bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF written <> meant THEN
        RAISE 'a trigger or policy let % of % rows be written', written, meant;
    END IF;
END
$$;
-- +goose StatementEnd

-- The advisory lock of a reaction. Whoever adds such reactions holds it shared,
-- so that the reaction cannot be deleted from its kind at the same moment.
CREATE FUNCTION likelock.reaction_lock(kind text, name text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT hashtextextended('likelock ' || kind || ' ' || name COLLATE "C", 0) $$;

-- The part of a batch that goes to other_reactions. See apply_boards for the
-- arguments. It adds to counts what it has changed.
-- +goose StatementBegin
CREATE FUNCTION likelock.apply_reactions(
    target_kind text, cause text, ids text[], outcomes int[], slots int[], members text[],
    reactors int[], names text[], effects int[], times timestamptz[],
    INOUT new_counts jsonb[], OUT mine text[])
LANGUAGE plpgsql AS $$
DECLARE
    -- The members' stored reactions, in the order of members.
    holders     int[];
    held_names  text[];
    held_times  timestamptz[];
    held_rows   tid[];
    held_tables oid[];
    first_held  int := 1;
    held        int;

    -- What really changes, as record_changes takes it.
    n            int := 0;
    made_ids     text[];
    made_members text[];
    made_names   text[];
    made_deltas  int[];
    made_times   timestamptz[];
    made_counts  bigint[];

    -- The counts so far. Each slot has a cell for each reaction that a kind may
    -- have, in the order of met_names.
    width     constant int := 32;
    met_names text[] := '{}';
    cells     bigint[];
    touched   int[] := '{}';
    cell      int;
    slot      int;

    added   int[];
    removed int[];
    written bigint;
    total   record;
BEGIN
    SELECT array_agg(asked.n), array_agg(stored.reaction), array_agg(stored.reacted_at), array_agg(stored.ctid), array_agg(stored.tableoid)
    INTO holders, held_names, held_times, held_rows, held_tables
    FROM unnest(slots, members) WITH ORDINALITY AS asked(slot, member, n), LATERAL (
        SELECT reaction, reacted_at, ctid, tableoid FROM likelock.other_reactions
        WHERE member_id = asked.member AND kind = target_kind AND target_id = ids[asked.slot] OFFSET 0) AS stored;
    mine := array_fill(''::text, ARRAY[cardinality(members)]);
    FOR i IN 1 .. coalesce(cardinality(holders), 0) LOOP
        mine[holders[i]] := mine[holders[i]] || ',' || held_names[i];
    END LOOP;

    -- reactors is in the order of members too, so one pass over both finds each row.
    FOR i IN 1 .. cardinality(names) LOOP
        slot := slots[reactors[i]];
        CONTINUE WHEN outcomes[slot] <> 0;
        WHILE holders[first_held] < reactors[i] LOOP
            first_held := first_held + 1;
        END LOOP;
        held := first_held;
        WHILE holders[held] = reactors[i] AND held_names[held] <> names[i] LOOP
            held := held + 1;
        END LOOP;
        IF holders[held] = reactors[i] THEN
            CONTINUE WHEN effects[i] & 2 = 0;
            n := n + 1;
            removed := removed || held;
            made_deltas[n] := -1;
            made_times[n] := held_times[held];
        ELSE
            CONTINUE WHEN effects[i] & 1 = 0;
            n := n + 1;
            added := added || n;
            made_deltas[n] := 1;
            made_times[n] := coalesce(times[i], clock_timestamp());
        END IF;
        made_ids[n] := ids[slot];
        made_members[n] := members[reactors[i]];
        made_names[n] := names[i];

        IF names[i] <> ALL (met_names) THEN
            met_names := met_names || names[i];
        END IF;
        cell := slot * width + array_position(met_names, names[i]) - 1;
        IF cells[cell] IS NULL THEN
            cells[cell] := coalesce((new_counts[slot] ->> names[i])::bigint, 0);
            touched := touched || cell;
        END IF;
        made_counts[n] := cells[cell] + made_deltas[n];
        cells[cell] := made_counts[n];
    END LOOP;

    IF removed IS NOT NULL THEN
        FOR total IN SELECT held_tables[r] AS part, array_agg(held_rows[r]) AS tids FROM unnest(removed) AS r GROUP BY 1 LOOP
            DELETE FROM likelock.other_reactions WHERE ctid = ANY (total.tids) AND tableoid = total.part;
            GET DIAGNOSTICS written = ROW_COUNT;
            PERFORM likelock.check_written(written, cardinality(total.tids));
        END LOOP;
    END IF;
    IF added IS NOT NULL THEN
        INSERT INTO likelock.other_reactions (kind, target_id, reaction, member_id, reacted_at)
        SELECT target_kind, made_ids[a], made_names[a], made_members[a], made_times[a] FROM unnest(added) AS a;
        GET DIAGNOSTICS written = ROW_COUNT;
        PERFORM likelock.check_written(written, cardinality(added));
    END IF;

    FOREACH cell IN ARRAY touched LOOP
        new_counts[cell / width] := new_counts[cell / width] || jsonb_build_object(met_names[cell % width + 1], cells[cell]);
    END LOOP;
    IF n > 0 THEN
        PERFORM likelock.record_changes(target_kind, cause, made_ids, made_members, made_names, made_deltas, made_times, made_counts);
    END IF;
END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
DO $do$
DECLARE
    -- For boards and for comments.
    likes_template constant text := $template$

-- The part of a batch that goes to {kind}_likes. See apply_boards for the
-- arguments. It adds to new_likes, the targets' counts, what it has changed.
--
-- A like is looked up as "the first at or after this key". Given plain equality,
-- the planner may take the index by time, and then reads every like of the post.
CREATE FUNCTION likelock.apply_{kind}_likes(
    cause text, ids text[], outcomes int[], slots int[], members text[], effects int[], times timestamptz[],
    OUT liked boolean[], INOUT new_likes bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    removed      tid[];
    removed_keys text[];
    written      bigint;

    -- What really changes, as record_changes takes it.
    made_slots   int[];
    made_ids     text[];
    made_members text[];
    made_deltas  int[];
    made_times   timestamptz[];
    made_counts  bigint[];
BEGIN
    -- One statement decides for all members. A loop would take several for each.
    SELECT coalesce(array_agg(has), '{}'),
           array_agg(slot) FILTER (WHERE moves),
           array_agg(ids[slot]) FILTER (WHERE moves),
           array_agg(member) FILTER (WHERE moves),
           array_agg(CASE WHEN has THEN -1 ELSE 1 END) FILTER (WHERE moves),
           array_agg(CASE WHEN has THEN liked_at ELSE coalesce(given_at, clock_timestamp()) END) FILTER (WHERE moves),
           array_agg(like_row) FILTER (WHERE has AND moves),
           array_agg(ids[slot] || E'\t' || member) FILTER (WHERE has AND moves)
    INTO liked, made_slots, made_ids, made_members, made_deltas, made_times, removed, removed_keys
    FROM (
        SELECT slot, member, given_at, liked_at, like_row, same IS TRUE AS has,
               outcomes[slot] = 0 AND effect & CASE WHEN same THEN 2 ELSE 1 END <> 0 AS moves
        FROM (SELECT unnest(slots), unnest(members), unnest(effects), unnest(times)) AS asked(slot, member, effect, given_at)
        LEFT JOIN LATERAL (
            SELECT {kind}_id = ids[asked.slot] AS same, liked_at, ctid AS like_row FROM likelock.{kind}_likes
            WHERE (member_id, {kind}_id) >= (asked.member, ids[asked.slot]) AND member_id <= asked.member
            ORDER BY member_id, {kind}_id LIMIT 1) AS stored ON true
        OFFSET 0) AS decided;
    IF made_slots IS NULL THEN
        RETURN;
    END IF;

    FOR i IN 1 .. cardinality(made_slots) LOOP
        made_counts[i] := new_likes[made_slots[i]] + made_deltas[i];
        new_likes[made_slots[i]] := made_counts[i];
    END LOOP;

    IF removed IS NOT NULL THEN
        DELETE FROM likelock.{kind}_likes
        WHERE ctid = ANY (removed) AND ({kind}_id || E'\t' || member_id IN (SELECT unnest(removed_keys))) IS TRUE;
        GET DIAGNOSTICS written = ROW_COUNT;
        PERFORM likelock.check_written(written, cardinality(removed));
    END IF;
    IF 1 = ANY (made_deltas) THEN
        INSERT INTO likelock.{kind}_likes ({kind}_id, member_id, liked_at)
        SELECT id, member, made_at
        FROM (SELECT unnest(made_ids), unnest(made_members), unnest(made_times), unnest(made_deltas)) AS made(id, member, made_at, delta)
        WHERE delta = 1;
        GET DIAGNOSTICS written = ROW_COUNT;
        PERFORM likelock.check_written(written, cardinality(made_deltas) - coalesce(cardinality(removed), 0));
    END IF;
    PERFORM likelock.record_changes('{kind}', cause, made_ids, made_members, NULL, made_deltas, made_times, made_counts);
END
$$;

-- Servers of format 1 call this.
CREATE OR REPLACE FUNCTION likelock.write_{kind}s(
    server_epoch bigint, new_version bigint, ids text[], new_views bigint[],
    slots int[], members text[], effects int[], times timestamptz[],
    OUT outcomes int[], OUT likes bigint[], OUT views bigint[], OUT parents text[], OUT liked boolean[])
LANGUAGE plpgsql AS $$
BEGIN
    SELECT a.outcomes, a.likes, a.views, a.parents, a.liked INTO outcomes, likes, views, parents, liked
    FROM likelock.apply_{kind}s(server_epoch, new_version, '{kind}', 'member', 0, 'infinity', false,
        ids, new_views, '{}', slots, members, effects, times, '{}', '{}', '{}', '{}') AS a;
END
$$;

$template$;

    -- For boards, comments and other_targets.
    targets_template constant text := $template$

-- One row for each of ids whose target exists; n is its position. members and
-- detailed have an element for each id. An empty member has no reactions. mine,
-- owner and tags are read only where detailed is true.
CREATE FUNCTION likelock.look_up_{table}(server_epoch bigint, target_kind text, ids text[], members text[], detailed boolean[])
RETURNS TABLE (n bigint, likes bigint, views bigint, parent text, row_version bigint, moderation text, other_counts jsonb,
    liked boolean, mine text, labels jsonb, kinds_revision bigint)
LANGUAGE plpgsql STABLE {settings} AS $$
BEGIN
    PERFORM likelock.check_epoch(server_epoch);
    RETURN QUERY
    SELECT asked.n, target.*, asked.member <> '' AND ({liked}) IS TRUE,
        CASE WHEN asked.details THEN (
            SELECT string_agg(reaction, ',') FROM likelock.other_reactions
            WHERE member_id = asked.member AND kind = target_kind AND target_id = asked.id) END,
        CASE WHEN asked.details THEN (
            SELECT jsonb_build_object('owner', owner, 'tags', tags) FROM likelock.target_labels
            WHERE kind = target_kind AND id = asked.id) END,
        (SELECT kinds FROM likelock.revisions WHERE only_row)
    FROM unnest(ids, members, detailed) WITH ORDINALITY AS asked(id, member, details, n),
    LATERAL (
        SELECT {like_count}, view_count, {parent}, {version}, state, nullif(counts, '{}')
        FROM likelock.{table} WHERE {of_kind} id BETWEEN asked.id AND asked.id ORDER BY id DESC LIMIT 1) AS target;
END
$$;

-- Applies one batch to targets of one kind, never waiting for a target's row, and
-- returns how things stood before it. cause is for the change feed.
--
-- ids, new_views and expected have an element for each target. A target is
-- written only if it is in its expected state, unless that is empty or missing.
-- new_version, unless 0, goes to every board or comment.
--
-- slots (a position in ids), members, effects and times have one for each member
-- of each target. The effect is on the like of a board or comment. reactors (a
-- position in members, rising), names, name_effects and name_times have one for each
-- other reaction that changes. mine and labels are read only if detailed is true.
--
-- kinds_seen, unless 0, and bans_seen are the revisions by which the server made
-- the batch. If those are out of date in a way that matters, it fails with LL002.
--
-- An outcome is 0 if the target was written, 1 if someone else holds it, 2 if it
-- does not exist, and 3 if it is in another state than expected.
CREATE FUNCTION likelock.apply_{table}(
    server_epoch bigint, new_version bigint, target_kind text, cause text, kinds_seen bigint, bans_seen timestamptz, detailed boolean,
    ids text[], new_views bigint[], expected text[],
    slots int[], members text[], effects int[], times timestamptz[],
    reactors int[], names text[], name_effects int[], name_times timestamptz[],
    OUT outcomes int[], OUT likes bigint[], OUT views bigint[], OUT parents text[], OUT states text[],
    OUT old_counts jsonb[], OUT labels jsonb[], OUT liked boolean[], OUT mine text[])
LANGUAGE plpgsql {settings} AS $$
DECLARE
    target_rows tid[];
    new_likes   bigint[];
    new_counts  jsonb[];
    changed     tid[];
    changed_ids text[];
    viewed_ids  text[];
    viewed      bigint[];
    revision    record;
    written     bigint;
BEGIN
    -- A lateral join can only be a nested loop, which keeps the order of ids.
    SELECT array_agg(held.ctid),
           array_agg(CASE WHEN held.ctid IS NULL THEN coalesce((SELECT 1 FROM likelock.{table} WHERE {of_kind} id = asked.id), 2)
                          WHEN asked.state <> '' AND asked.state <> held.state THEN 3 ELSE 0 END),
           array_agg(coalesce(held.like_count, 0)),
           array_agg(coalesce(held.view_count, 0)),
           array_agg(coalesce(held.parent, '')),
           array_agg(coalesce(held.state, '')),
           array_agg(coalesce(held.counts, '{}'))
    INTO target_rows, outcomes, likes, views, parents, states, old_counts
    FROM unnest(ids, expected) AS asked(id, state)
    LEFT JOIN LATERAL (
        SELECT ctid, {like_count} AS like_count, view_count, {parent} AS parent, state, counts
        FROM likelock.{table} WHERE {of_kind} id BETWEEN asked.id AND asked.id ORDER BY id DESC LIMIT 1
        FOR NO KEY UPDATE SKIP LOCKED) AS held ON true;

    IF cardinality(names) > 0 THEN
        PERFORM pg_advisory_xact_lock_shared(likelock.reaction_lock(target_kind, name))
        FROM unnest(names, name_effects) AS asked(name, effect) WHERE effect & 1 <> 0 GROUP BY name;
    END IF;

    -- Each statement from here on sees all that was committed before the rows
    -- were locked. So a reaction that has joined a group, and that the member may
    -- have by now, shows here as a new revision.
    SELECT kinds, bans INTO revision FROM likelock.revisions WHERE only_row AND likelock.check_epoch(server_epoch);
    IF kinds_seen NOT IN (0, revision.kinds) THEN
        RAISE 'the kinds have changed' USING ERRCODE = 'LL002';
    END IF;
    IF revision.bans > bans_seen THEN
        PERFORM FROM likelock.bans WHERE banned_at > bans_seen AND member_id = ANY (members);
        IF FOUND THEN
            RAISE 'a member has just been banned' USING ERRCODE = 'LL002';
        END IF;
    END IF;

    new_likes := likes;
    {apply_likes}
    new_counts := old_counts;
    IF detailed OR cardinality(names) > 0 THEN
        SELECT * INTO new_counts, mine FROM likelock.apply_reactions(
            target_kind, cause, ids, outcomes, slots, members, reactors, names, name_effects, name_times, old_counts);
    END IF;
    IF detailed THEN
        SELECT array_agg(coalesce((
            SELECT jsonb_build_object('owner', owner, 'tags', tags) FROM likelock.target_labels
            WHERE kind = target_kind AND id = asked.id), '{}'))
        INTO labels FROM unnest(ids) AS asked(id);
    END IF;

    FOR i IN 1 .. cardinality(ids) LOOP
        IF outcomes[i] = 0 AND (new_likes[i] <> likes[i] OR new_views[i] <> 0 OR new_version <> 0 OR new_counts[i] <> old_counts[i]) THEN
            changed := changed || target_rows[i];
            changed_ids := changed_ids || ids[i];
            IF new_views[i] <> 0 THEN
                viewed_ids := viewed_ids || ids[i];
                viewed := viewed || new_views[i];
            END IF;
        END IF;
    END LOOP;
    IF viewed IS NOT NULL THEN
        PERFORM likelock.record_views(target_kind, viewed_ids, viewed, clock_timestamp());
    END IF;
    IF changed IS NOT NULL THEN
        UPDATE likelock.{table}
        SET (view_count, counts {like_columns}) = (
            SELECT view_count + new_views[slot], new_counts[slot] {like_values} FROM array_position(ids, id) AS slot)
        WHERE ctid = ANY (changed) AND ({of_kind} id IN (SELECT unnest(changed_ids))) IS TRUE;
        GET DIAGNOSTICS written = ROW_COUNT;
        PERFORM likelock.check_written(written, cardinality(changed));
    END IF;
END
$$;

$template$;

    with_likes constant jsonb := jsonb_build_object(
        'table', '{kind}s', 'of_kind', '', 'like_count', 'like_count', 'version', 'version',
        'liked', $$SELECT {kind}_id = asked.id FROM likelock.{kind}_likes
            WHERE (member_id, {kind}_id) >= (asked.member, asked.id) AND member_id <= asked.member
            ORDER BY member_id, {kind}_id LIMIT 1$$,
        'apply_likes', 'SELECT * INTO liked, new_likes FROM likelock.apply_{kind}_likes(cause, ids, outcomes, slots, members, effects, times, likes);',
        'like_columns', ', like_count, version',
        'like_values', ', like_count + new_likes[slot] - likes[slot], coalesce(nullif(new_version, 0), version)');
    without_likes constant jsonb := jsonb_build_object(
        'table', 'other_targets', 'of_kind', 'kind = target_kind AND', 'like_count', '0::bigint', 'version', '0::bigint',
        'liked', 'false', 'apply_likes', '', 'like_columns', '', 'like_values', '');

    target record;
    part   record;
    source text;
BEGIN
    FOR target IN
        SELECT * FROM (VALUES
            ('board', $$''::text$$, with_likes, likes_template),
            ('comment', $$coalesce(board_id, '')$$, with_likes, likes_template),
            ('', $$''::text$$, without_likes, '')
        ) AS targets(kind, parent, parts, more)
    LOOP
        source := targets_template || target.more;
        FOR part IN SELECT * FROM jsonb_each_text(target.parts) LOOP
            source := replace(source, '{' || part.key || '}', part.value);
        END LOOP;
        EXECUTE replace(replace(replace(source, '{kind}', target.kind), '{parent}', target.parent), '{settings}',
            'SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off SET enable_sort = off');
    END LOOP;
END
$do$;
-- +goose StatementEnd
