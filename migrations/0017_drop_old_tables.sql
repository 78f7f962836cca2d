-- Step: replace the old tables by views

-- This is the only step that keeps a site's readers of format 2 waiting, so it comes last and copies nothing.
-- upgrade/obstacles.sql has made sure that nothing else of the site's depends on what it drops.
--
-- The published relations are first replaced by empty views with the same columns. The definitions give those their
-- queries, in this same transaction. Every view is replaced in place, so it keeps its owner, its grants and
-- whatever is built on it.

CREATE OR REPLACE VIEW likelock.targets (kind, id, state, owner, view_count) AS
    SELECT '' COLLATE "C", '' COLLATE "C", ''::text, '' COLLATE "C", 0::bigint LIMIT 0;
CREATE OR REPLACE VIEW likelock.reaction_counts (kind, target_id, reaction, count) AS
    SELECT '' COLLATE "C", '' COLLATE "C", '' COLLATE "C", 0::bigint LIMIT 0;
CREATE OR REPLACE VIEW likelock.reactions (kind, target_id, reaction, member_id, reacted_at) AS
    SELECT '' COLLATE "C", '' COLLATE "C", '' COLLATE "C", '' COLLATE "C", now() LIMIT 0;
DROP VIEW likelock.all_targets, likelock.queued_scores;

DO $$
DECLARE
    tables constant regclass[] := '{likelock.boards, likelock.comments, likelock.board_likes, likelock.comment_likes}';
    owner  constant text := current_user;

    site_views text[];
    grants     text[];
    statement  text;
BEGIN
    -- A view follows a table that is renamed, so both lists are made while the tables still have their names.
    site_views := ARRAY(
        SELECT format('CREATE OR REPLACE VIEW %s %s AS %s',
            oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid))
        FROM pg_class WHERE relkind = 'v' AND oid IN (
            SELECT ev_class FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
            WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (tables)));
    grants := ARRAY(
        SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', relation::regclass,
            coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (
            SELECT oid, NULL, relacl FROM pg_class
            UNION ALL
            SELECT attrelid, attname, attacl FROM pg_attribute
            WHERE attnum > 0 AND NOT attisdropped AND attname NOT IN ('version', 'state', 'counts')
                AND (attrelid, attname) <> ('likelock.comments'::regclass, 'view_count')
        ) AS granted(relation, attname, acl), aclexplode(acl)
        WHERE relation = ANY (tables));

    ALTER TABLE likelock.boards RENAME TO replaced_boards;
    ALTER TABLE likelock.comments RENAME TO replaced_comments;
    ALTER TABLE likelock.board_likes RENAME TO replaced_board_likes;
    ALTER TABLE likelock.comment_likes RENAME TO replaced_comment_likes;

    CREATE VIEW likelock.boards (id, like_count, view_count) AS SELECT '' COLLATE "C", 0::bigint, 0::bigint LIMIT 0;
    CREATE VIEW likelock.comments (id, board_id, like_count) AS SELECT '' COLLATE "C", '' COLLATE "C", 0::bigint LIMIT 0;
    CREATE VIEW likelock.board_likes (board_id, member_id, liked_at) AS
        SELECT '' COLLATE "C", '' COLLATE "C", now() LIMIT 0;
    CREATE VIEW likelock.comment_likes (comment_id, member_id, liked_at) AS
        SELECT '' COLLATE "C", '' COLLATE "C", now() LIMIT 0;

    -- Default privileges would otherwise bring back a grant that the site had revoked from the table.
    FOREACH statement IN ARRAY ARRAY(
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE relnamespace = 'likelock'::regnamespace AND relname IN ('boards', 'comments', 'board_likes', 'comment_likes')
            AND grantee <> relowner
    ) || grants LOOP
        EXECUTE statement;
    END LOOP;

    -- The user who connected may have rights to the site's views that likelock's owner lacks.
    SET LOCAL role TO DEFAULT;
    FOREACH statement IN ARRAY site_views LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
            RAISE 'a view cannot be carried over, so drop it and create it again after the upgrade: %: %', SQLERRM, statement;
        END;
    END LOOP;
    PERFORM set_config('role', owner, true);
END
$$;

DROP TABLE likelock.replaced_board_likes, likelock.replaced_comment_likes, likelock.other_reactions,
    likelock.replaced_comments, likelock.replaced_boards, likelock.other_targets, likelock.target_labels,
    likelock.deletions, likelock.score_queue, likelock.score_deletions, likelock.score_buckets, likelock.scores,
    likelock.score_turn, likelock.score_rebuild;
DROP FUNCTION likelock.apply_boards, likelock.apply_comments, likelock.apply_other_targets,
    likelock.apply_board_likes, likelock.apply_comment_likes, likelock.apply_reactions,
    likelock.look_up_boards, likelock.look_up_comments, likelock.look_up_other_targets,
    likelock.record_changes, likelock.record_views, likelock.record_deletions;
