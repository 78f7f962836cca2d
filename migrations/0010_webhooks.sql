-- +goose Up

-- The servers that have a webhook among their flags. One counts as gone once
-- alive_until has passed. See repository/webhook.
CREATE TABLE likelock.webhook_senders (
    name        text PRIMARY KEY,
    alive_until timestamptz NOT NULL
);

-- Each receiver's place in the change feed, and the server that sends to it. id
-- is a hash of the URL, which may hold a secret.
CREATE TABLE likelock.webhooks (
    id       text PRIMARY KEY,
    position bigint NOT NULL,
    checksum bigint NOT NULL,
    sender   text NOT NULL DEFAULT ''
);
