-- A page of a member's reactions, by time, kind, reaction and id, all falling. It starts after the reaction that
-- the four arguments after_ name. An empty of_kinds or of_reaction picks all.
--
-- It reads up to a page of each reaction of each kind from the index, and merges those. The index lacks the targets'
-- ids, so the reactions of one name that have the very same time are read together. Without the settings, the planner
-- would take each member for an average one, and sort all that a very active one has.
CREATE OR REPLACE FUNCTION likelock.member_reactions(
    member text, of_kinds text[], of_reaction text, with_hidden boolean,
    after_time timestamptz, after_kind text, after_reaction text, after_id text, page_size int)
RETURNS TABLE (kind text, id text, reaction text, reacted_at timestamptz)
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
    SELECT defined.kind, page.id, defined.name, page.reacted_at FROM likelock.kind_reactions AS defined, LATERAL (
        SELECT id, reacted_at FROM (
            SELECT given.reacted_at, (
                SELECT target.id FROM likelock.stored_targets AS target
                WHERE target.key = given.target AND target.shard = given.shard AND (with_hidden OR target.state <> 'hidden')) AS id
            FROM likelock.stored_reactions AS given
            WHERE given.member_id = member AND given.kind = defined.kind AND given.reaction = defined.name AND given.kind <> ''
                AND given.reacted_at <= after_time
            ORDER BY given.reacted_at DESC OFFSET 0) AS newest
        WHERE id IS NOT NULL AND (reacted_at, defined.kind, defined.name, id) < (after_time, after_kind, after_reaction, after_id)
        ORDER BY reacted_at DESC FETCH FIRST page_size ROWS WITH TIES) AS page
    WHERE (of_kinds = '{}' OR defined.kind = ANY (of_kinds)) AND of_reaction IN ('', defined.name)
    ORDER BY page.reacted_at DESC, defined.kind DESC, defined.name DESC, page.id DESC LIMIT page_size
$$;
