-- Stops a server that slept through a switch of mode.
CREATE OR REPLACE FUNCTION likelock.check_epoch(server_epoch bigint) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM likelock.mode WHERE only_row AND epoch = server_epoch;
    IF NOT FOUND THEN
        RAISE 'epoch % has ended', server_epoch USING ERRCODE = 'LL001';
    END IF;
    RETURN true;
END
$$;

-- Fails unless a statement wrote as many rows as it was meant to. A trigger that skipped one would otherwise
-- leave a count that differs from its rows.
CREATE OR REPLACE FUNCTION likelock.check_written(written bigint, meant bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF written <> meant THEN
        RAISE 'a trigger or policy let % of % rows be written', written, meant;
    END IF;
END
$$;

-- Whether a stored reaction is an emoji. No reaction that a kind defines ends in such a character.
CREATE OR REPLACE FUNCTION likelock.is_emoji(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT right(name, 1) = ':' OR right(name, 1) > 'z' COLLATE "C" $$;

-- Whether a target with counts has the least count that needs gives for each emoji, and room for those that are new.
CREATE OR REPLACE FUNCTION likelock.has_room(counts jsonb, needs jsonb) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM jsonb_each_text(needs) WHERE coalesce((counts ->> key)::bigint, 0) < value::bigint)
        AND (counts ?& ARRAY(SELECT jsonb_object_keys(needs))
            OR (SELECT count(*) FROM jsonb_object_keys(counts || needs) AS name WHERE likelock.is_emoji(name)) <= 50);
END
$$;

-- The advisory lock of a reaction. Whoever adds such reactions holds it shared, so that the reaction cannot be
-- deleted from its kind at the same moment.
CREATE OR REPLACE FUNCTION likelock.reaction_lock(kind text, name text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT hashtextextended('likelock ' || kind || ' ' || name COLLATE "C", 0) $$;

-- Writers hold this advisory lock shared, and whoever turns the feed on or off holds it alone. A write that found
-- the feed off could otherwise commit after the feed was turned on, and be missing from it.
CREATE OR REPLACE FUNCTION likelock.feed_lock() RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT hashtextextended('likelock feed' COLLATE "C", 0) $$;
