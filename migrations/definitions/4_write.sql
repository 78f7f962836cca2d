-- Applies one batch, and says how things stood before it. Every reaction and every view is written here, whether
-- it comes from a member, a flush, an import, a moderator or a repair. It never waits for a target's row.
--
-- The batch:
--   server_epoch            the mode that the server runs in
--   kinds_seen, bans_seen   the revisions by which the server made the batch; NULL is not checked
--   begin_by                when the first of the servers that relayed a write stops waiting, or NULL
--   cause                   why, for the change feed
--   new_version             the version that every target gets, or NULL
-- An element for each target:
--   kinds, ids
--   expected_states         the state that its change was worked out for, or '' for any
--   expected_owners         the owner that it was worked out for, or '' for none; NULL or missing for any
--   emoji_needs             the second argument of likelock.has_room, or NULL or missing
--   new_views
-- An element for each member of each target:
--   slots                   the target, as a position in ids
--   members
--   removals                the reactions to remove if the member has them, between commas
-- An element for each reaction to add if the member lacks it:
--   adders                  the member, as a position in members
--   additions               the reaction
--   addition_times          NULL or missing for the present
--   addition_timings        'given' if the caller named the time, 'unknown' if it is not known, and else NULL or missing
-- and in added_reactions, once each, every kind and defined reaction among those, with a space between them.
--
-- If refusal is not NULL, nothing was written: 'stale' means that the server must read the kinds and the bans again,
-- and 'late' that begin_by has passed. Otherwise lines has a line for each target, which is empty unless the target
-- was locked. busy has the positions in ids of those that exist, but that someone else holds. Those that were locked
-- were also written, unless they were not as expected, and then unexpected has their positions. mine has a line for
-- each member: the reactions that the member had, between commas.
--
-- A function keeps its plans between calls, and those may date from when the tables were tiny. So the planner is
-- left no choice: rows are found by index, one at a time, and then changed by their ctid. A ctid is unique only
-- within a partition, so the row's key is checked too, in a form that no index can serve.
CREATE OR REPLACE FUNCTION likelock.write(
    server_epoch bigint, kinds_seen bigint, bans_seen timestamptz, begin_by timestamptz, cause text, new_version bigint,
    kinds text[], ids text[], expected_states text[], expected_owners text[], emoji_needs jsonb[], new_views bigint[],
    slots int[], members text[], removals text[],
    adders int[], additions text[], addition_times timestamptz[], addition_timings text[], added_reactions text[],
    OUT refusal text, OUT lines text, OUT busy int[], OUT unexpected int[], OUT mine text)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_sort = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    -- For each target. keys has NULL for one that is not to be written.
    keys        bigint[];
    target_rows tid[];
    states      text[];
    owners      text[];
    new_counts  jsonb[];
    recounted   boolean[];

    -- For each member.
    held text[] := array_fill(''::text, ARRAY[cardinality(members)]);

    -- For each reaction that is really removed or added. The removals come first, so that the change feed never
    -- shows a member with two votes. made_by is a position in members.
    made_by      int[];
    made_keys    bigint[];
    made_names   text[];
    made_deltas  bigint[];
    made_times   timestamptz[];
    made_counts  bigint[];
    made_timings text[];
    ranked_times timestamptz[];
    removed_rows tid[] := '{}';

    updated_slots int[];
    current       record;
    stored        record;
    kind_and_name text;
    -- A call whose result is assigned to this is much cheaper than one by PERFORM.
    ignored       text;
    slot          int;
    total         bigint;
    written       bigint;
BEGIN
    -- Lock the targets. They are found as in likelock.find, and the nested loop keeps the order of ids.
    SELECT array_agg(locked.key), array_agg(locked.ctid), array_agg(locked.state), array_agg(locked.owner), array_agg(locked.counts),
        string_agg(coalesce(locked.line, ''), E'\n')
    INTO keys, target_rows, states, owners, new_counts, lines
    FROM (SELECT unnest(kinds), unnest(ids)) AS asked(kind, id)
    LEFT JOIN LATERAL (
        SELECT ctid, key, state, owner, counts, likelock.line(target) AS line FROM likelock.stored_targets AS target
        WHERE kind = asked.kind AND id BETWEEN asked.id AND asked.id AND shard = likelock.shard(asked.kind, asked.id)
        ORDER BY id DESC LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) AS locked ON true;
    IF array_position(keys, NULL) IS NOT NULL THEN
        busy := ARRAY(SELECT n FROM unnest(array_positions(keys, NULL)) AS n, likelock.find(kinds[n], ids[n]));
    END IF;

    ignored := pg_advisory_xact_lock_shared(likelock.feed_lock());
    FOREACH kind_and_name IN ARRAY added_reactions LOOP
        ignored := pg_advisory_xact_lock_shared(
            likelock.reaction_lock(split_part(kind_and_name, ' ', 1), split_part(kind_and_name, ' ', 2)));
    END LOOP;

    -- Each statement from here on sees all that was committed before those locks were taken. So a reaction that has
    -- joined a group, and that the member may have by now, shows here as a new revision.
    SELECT revisions.kinds, revisions.bans, (SELECT retention IS NOT NULL FROM likelock.feed WHERE only_row) AS feed_is_on,
        (SELECT epoch FROM likelock.mode WHERE only_row) AS epoch
    INTO current FROM likelock.revisions WHERE only_row;
    IF current.epoch IS DISTINCT FROM server_epoch THEN
        RAISE 'epoch % has ended', server_epoch USING ERRCODE = 'LL001'; -- This saves a call of check_epoch.
    ELSIF clock_timestamp() > begin_by THEN
        refusal := 'late';
    ELSIF current.kinds <> kinds_seen THEN
        refusal := 'stale';
    ELSIF current.bans > bans_seen THEN
        refusal := (SELECT 'stale' FROM likelock.bans WHERE banned_at > bans_seen AND member_id = ANY (members) LIMIT 1);
    END IF;
    IF refusal IS NOT NULL THEN
        RETURN;
    END IF;

    -- Leave out the targets that are not as expected.
    IF states <> expected_states OR emoji_needs <> '{}' THEN
        FOR i IN 1 .. cardinality(ids) LOOP
            IF expected_states[i] NOT IN ('', states[i])
                OR (emoji_needs[i] IS NOT NULL AND NOT likelock.has_room(new_counts[i], emoji_needs[i])) THEN
                keys[i] := NULL;
                unexpected := unexpected || i;
            END IF;
        END LOOP;
    END IF;
    IF expected_owners <> '{}' THEN
        FOR i IN 1 .. cardinality(members) LOOP
            IF (members[i] = coalesce(owners[slots[i]], '')) <> (members[i] = expected_owners[slots[i]]) THEN
                keys[slots[i]] := NULL;
                unexpected := unexpected || slots[i];
            END IF;
        END LOOP;
    END IF;

    -- Check what the members have, and pick the reactions to remove. A loop's query gets flat copies of the arrays, in
    -- which a subscript of members would pass over all elements before it.
    FOR stored IN
        SELECT asked.member, asked.key, reaction.*
        FROM (SELECT generate_series(1, cardinality(members)), unnest(members), keys[unnest(slots)]) AS asked(member, id, key), LATERAL (
            SELECT reaction AS name, reacted_at, timed, ctid AS place FROM likelock.stored_reactions
            WHERE target = asked.key AND shard = likelock.shard(asked.key) AND member_id = asked.id OFFSET 0) AS reaction
    LOOP
        held[stored.member] := held[stored.member] || ',' || stored.name;
        CONTINUE WHEN stored.name <> ALL (string_to_array(removals[stored.member], ','));
        removed_rows := removed_rows || stored.place;
        made_by := made_by || stored.member;
        made_keys := made_keys || stored.key;
        made_names := made_names || stored.name;
        made_deltas := made_deltas || -1::bigint;
        made_times := made_times || stored.reacted_at;
        made_timings := made_timings || NULL::text;
        ranked_times := ranked_times || CASE WHEN stored.timed THEN stored.reacted_at ELSE '-infinity' END;
    END LOOP;
    mine := array_to_string(held, E'\n');

    IF made_by IS NOT NULL THEN
        DELETE FROM likelock.stored_reactions
        USING (SELECT unnest(removed_rows), unnest(made_keys), unnest(made_by)) AS removed(place, key, member)
        WHERE ctid = removed.place AND (target = removed.key AND member_id = members[removed.member]) IS TRUE;
        GET DIAGNOSTICS written = ROW_COUNT;
        ignored := likelock.check_written(written, cardinality(removed_rows));
    END IF;

    -- Insert the reactions that they lack.
    IF cardinality(additions) > 0 THEN
        WITH lacking AS MATERIALIZED (
            SELECT member, keys[slots[member]] AS key, name, timing, coalesce(given_time, clock_timestamp()) AS made_time
            FROM (
                SELECT unnest(adders), unnest(additions), unnest(addition_times), unnest(addition_timings)
            ) AS asked(member, name, given_time, timing)
            WHERE keys[slots[member]] IS NOT NULL AND (held[member] = '' OR name <> ALL (string_to_array(held[member], ',')))
        ), added AS (
            INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at, timed)
            SELECT key, likelock.shard(key), kinds[slots[member]], name, members[member], made_time, timing IS DISTINCT FROM 'unknown'
            FROM lacking RETURNING true
        )
        SELECT made_by || array_agg(member), made_keys || array_agg(key), made_names || array_agg(name),
            made_deltas || array_agg(1::bigint), made_times || array_agg(made_time), made_timings || array_agg(timing),
            ranked_times || array_agg(CASE timing WHEN 'unknown' THEN '-infinity' ELSE made_time END),
            count(*), (SELECT count(*) FROM added)
        INTO made_by, made_keys, made_names, made_deltas, made_times, made_timings, ranked_times, total, written FROM lacking;
        ignored := likelock.check_written(written, total);
    END IF;

    -- Move the counts. A run of changes to one count is added up before it goes into the target's JSON.
    total := NULL;
    FOR i IN 1 .. coalesce(cardinality(made_by), 0) LOOP
        total := coalesce(total, (new_counts[slots[made_by[i]]] ->> made_names[i])::bigint, 0) + made_deltas[i];
        made_counts[i] := total;
        CONTINUE WHEN made_keys[i + 1] = made_keys[i] AND made_names[i + 1] = made_names[i];
        slot := slots[made_by[i]];
        new_counts[slot] := CASE total
            WHEN 0 THEN new_counts[slot] - made_names[i]
            ELSE new_counts[slot] || jsonb_build_object(made_names[i], total) END;
        recounted[slot] := true;
        total := NULL;
    END LOOP;

    -- The change feed has a row for each kind.
    IF current.feed_is_on AND made_by IS NOT NULL THEN
        INSERT INTO likelock.changes (kind, cause, private, size, owners, ids, members, names, deltas, times, counts, dated)
        SELECT of_kind, cause, ARRAY(SELECT name FROM likelock.kind_reactions WHERE kind = of_kind AND private), part.*
        FROM (SELECT DISTINCT unnest(kinds)) AS batch(of_kind), LATERAL (
            SELECT count(*),
                jsonb_object_agg(ids[slots[member]], owners[slots[member]]) FILTER (WHERE owners[slots[member]] IS NOT NULL),
                array_agg(ids[slots[member]]), array_agg(members[member]), array_agg(name), array_agg(delta),
                array_agg(made_time), array_agg(made_count), nullif(array_positions(array_agg(timing), 'given'), '{}')
            FROM (
                SELECT unnest(made_by), unnest(made_names), unnest(made_deltas), unnest(made_times), unnest(made_counts),
                    unnest(made_timings)
            ) AS made(member, name, delta, made_time, made_count, timing)
            WHERE kinds[slots[member]] = of_kind HAVING count(*) > 0) AS part;
    END IF;

    -- Views are not in the feed, but they join the reactions in the rankings' queue. Only members' own have a time.
    FOR i IN 1 .. cardinality(ids) LOOP
        CONTINUE WHEN keys[i] IS NULL OR (recounted[i] IS NULL AND new_views[i] = 0 AND new_version IS NULL);
        updated_slots := updated_slots || i;
        CONTINUE WHEN new_views[i] = 0;
        made_keys := made_keys || keys[i];
        made_names := made_names || 'views'::text;
        made_deltas := made_deltas || new_views[i];
        ranked_times := ranked_times || CASE cause WHEN 'member' THEN clock_timestamp() ELSE '-infinity' END;
    END LOOP;
    IF made_keys IS NOT NULL THEN
        INSERT INTO likelock.ranking_queue (size, targets, names, deltas, times)
        VALUES (cardinality(made_keys), made_keys, made_names, made_deltas, ranked_times);
    END IF;

    IF updated_slots IS NOT NULL THEN
        UPDATE likelock.stored_targets
        SET counts = new_counts[updated.slot], view_count = view_count + new_views[updated.slot],
            version = coalesce(new_version, version)
        FROM (SELECT unnest(updated_slots)) AS updated(slot)
        WHERE ctid = target_rows[updated.slot] AND (key = keys[updated.slot]) IS TRUE;
        GET DIAGNOSTICS written = ROW_COUNT;
        ignored := likelock.check_written(written, cardinality(updated_slots));
    END IF;
END
$$;
