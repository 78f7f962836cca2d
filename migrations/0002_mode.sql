-- +goose Up

-- The one row of mode says where likes and views are counted. A switch raises
-- epoch at once, and valid_from when Redis has been drained. What Redis cached
-- before valid_from is never used again.
CREATE TABLE likelock.mode (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch          bigint NOT NULL,
    valid_from     bigint NOT NULL,
    likes_buffered boolean NOT NULL,
    views_buffered boolean NOT NULL,
    redis_prefix   text NOT NULL
);

INSERT INTO likelock.mode VALUES (true, 1, 1, false, false, '');

-- Each running server keeps its row fresh.
CREATE TABLE likelock.servers (
    id      text PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

-- check_epoch stops a server that slept through a switch of mode.
-- +goose StatementBegin
CREATE FUNCTION likelock.check_epoch(server_epoch bigint) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM likelock.mode WHERE only_row AND epoch = server_epoch;
    IF NOT FOUND THEN
        RAISE 'epoch % has ended', server_epoch USING ERRCODE = 'LL001';
    END IF;
    RETURN true;
END
$$;
-- +goose StatementEnd
