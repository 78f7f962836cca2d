-- Only a server of this format can join. See repository/postgres/pg/format.go.
ALTER TABLE likelock.servers
    ALTER format DROP DEFAULT,
    DROP CONSTRAINT IF EXISTS current_format,
    ADD CONSTRAINT current_format CHECK (format = 3);

-- Only servers of format 1 needed these.
DROP TRIGGER restart_score_rebuild ON likelock.servers;
DROP FUNCTION likelock.restart_score_rebuild;
DROP FUNCTION likelock.read_boards, likelock.write_boards, likelock.read_comments, likelock.write_comments;

-- A server of format 1 that ran on the schema of format 2 did not set searched_on.
UPDATE likelock.searches SET searched_on = latest.day
FROM (
    SELECT keyword, (max(starts_at) AT TIME ZONE 'UTC')::date AS day FROM likelock.search_buckets GROUP BY keyword
) AS latest
WHERE latest.keyword = searches.keyword AND latest.day > searched_on;

-- The site's identity, which ties the database to what waits in Redis. It is when the schema was created,
-- unless a backup has brought another.
CREATE TABLE likelock.site (id text PRIMARY KEY);
INSERT INTO likelock.site
SELECT to_char(coalesce(
    (SELECT tstamp FROM likelock.schema_history WHERE version_id = 1 ORDER BY id LIMIT 1),
    localtimestamp), 'YYYYMMDDHH24MISSUS');

-- No server calls a webhook's receiver before this time, which its Retry-After sets. After a 410 it is infinity.
ALTER TABLE likelock.webhooks ADD paused_until timestamptz NOT NULL DEFAULT '-infinity';
