-- The bytes that the upgrade from format 1 or 2 needs until it commits: for the new tables, their indexes, and the
-- sort that builds the largest index. With short ids, which is the worst case, that is up to six times the old rows.
-- BenchmarkUpgrade compares it with what was used.
SELECT 6 * coalesce(sum(pg_table_size(part)), 0)::bigint
FROM unnest('{boards, comments, other_targets, target_labels, board_likes, comment_likes, other_reactions,
        deletions, score_queue, score_buckets, scores, searches}'::text[]) AS name,
    to_regclass('likelock.' || name) AS root,
    LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) AS tree(part)
