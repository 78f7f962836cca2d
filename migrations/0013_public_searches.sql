-- +goose Up

-- No keyword that has one of these words is ranked.
CREATE TABLE likelock.search_blocked_words (
    word text COLLATE "C" PRIMARY KEY
);

-- How many different members or addresses are known to have searched for a
-- keyword. The count starts at 2, and stops at --search-min-members.
CREATE TABLE likelock.search_member_counts (
    keyword text COLLATE "C" PRIMARY KEY,
    members bigint NOT NULL
);

-- A digest of each of those, kept only while the keyword is below that floor.
-- A backup leaves this table out.
CREATE TABLE likelock.search_member_digests (
    keyword text COLLATE "C" NOT NULL,
    digest  text COLLATE "C" NOT NULL,
    PRIMARY KEY (keyword, digest)
);

CREATE INDEX search_member_digests_by_digest ON likelock.search_member_digests (digest);
