-- A page of a member's reactions, by time, kind, reaction and the target's key, all falling. It starts after the
-- reaction that the four arguments after_ name. An empty of_kinds or of_reaction picks all.
--
-- It skips through the index to each kind and reaction that the member has used, reads up to a page of each, and merges
-- those. Without the settings, the planner would take each member for an average one, and sort all that a very
-- active one has.
CREATE OR REPLACE FUNCTION likelock.member_reactions(
    member text, of_kinds text[], of_reaction text, with_hidden boolean,
    after_time timestamptz, after_kind text, after_reaction text, after_key bigint, page_size int)
RETURNS TABLE (kind text, id text, key bigint, reaction text, reacted_at timestamptz)
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
    WITH RECURSIVE used(kind, name) AS (
        SELECT '' COLLATE "C", '' COLLATE "C"
        UNION ALL
        SELECT next.* FROM used, LATERAL (
            SELECT given.kind, given.reaction FROM likelock.stored_reactions AS given
            WHERE given.member_id = member AND (given.kind, given.reaction) > (used.kind, used.name) AND given.kind <> ''
            ORDER BY given.kind, given.reaction LIMIT 1) AS next
    )
    SELECT used.kind, page.id, page.key, used.name, page.reacted_at FROM used, LATERAL (
        SELECT * FROM (
            SELECT given.reacted_at, given.target AS key, (
                SELECT target.id FROM likelock.stored_targets AS target
                WHERE target.key = given.target AND target.shard = given.shard AND (with_hidden OR target.state <> 'hidden')) AS id
            FROM likelock.stored_reactions AS given
            WHERE given.member_id = member AND given.kind = used.kind AND given.reaction = used.name AND given.kind <> ''
                -- Of the reactions that were made at after_time, all are still to come, or some, or none.
                AND (given.reacted_at, given.target) < (after_time, CASE
                    WHEN (used.kind, used.name) < (after_kind, after_reaction) THEN 9223372036854775807
                    WHEN (used.kind, used.name) = (after_kind, after_reaction) THEN after_key
                    ELSE 0 END)
            ORDER BY given.reacted_at DESC, given.target DESC OFFSET 0) AS newest
        WHERE id IS NOT NULL LIMIT page_size) AS page
    WHERE (of_kinds = '{}' OR used.kind = ANY (of_kinds)) AND of_reaction IN ('', used.name)
    ORDER BY page.reacted_at DESC, used.kind DESC, used.name DESC, page.key DESC LIMIT page_size
$$;
