-- +goose Up

-- The column needs the table's lock for a moment, and flushes queue behind a wait
-- for that. So it waits only briefly, and Migrate tries again.
SET LOCAL lock_timeout = '200ms';

-- The UTC day of the keyword's last flush, for --search-retention. A keyword that
-- is there already, or is imported or restored, counts from that day.
ALTER TABLE likelock.searches ADD searched_on date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')::date;
