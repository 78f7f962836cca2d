-- The tables that the migrations add up to. The migration that creates a table explains it, and the folder
-- definitions has the views and the other functions. This file is for reading, and make schema writes it.

CREATE SCHEMA likelock;

CREATE SEQUENCE likelock.target_keys;

CREATE OR REPLACE FUNCTION likelock.best(ups double precision, downs double precision)
 RETURNS double precision
 LANGUAGE sql
 IMMUTABLE
AS $function$
    SELECT CASE WHEN ups = 0 THEN 0 ELSE
        (ups + 1.281552 ^ 2 / 2 - 1.281552 * sqrt(ups * downs / (ups + downs) + 1.281552 ^ 2 / 4)) / (ups + downs + 1.281552 ^ 2) END
$function$;

CREATE OR REPLACE FUNCTION likelock.default_weight(name text, private boolean)
 RETURNS integer
 LANGUAGE sql
 IMMUTABLE
AS $function$
    SELECT CASE WHEN private THEN 0 WHEN name IN ('like', 'up') THEN 1 WHEN name IN ('dislike', 'down') THEN -1 ELSE 0 END
$function$;

CREATE OR REPLACE FUNCTION likelock.shard(key bigint)
 RETURNS smallint
 LANGUAGE sql
 IMMUTABLE PARALLEL SAFE
AS $function$ SELECT (key & 32767)::smallint $function$;

CREATE OR REPLACE FUNCTION likelock.shard(kind text, id text)
 RETURNS smallint
 LANGUAGE sql
 IMMUTABLE PARALLEL SAFE
AS $function$ SELECT (hashtextextended(kind || ':' || id COLLATE "C", 0) & 32767)::smallint $function$;

CREATE OR REPLACE FUNCTION likelock.hot(score bigint, created_at timestamp with time zone, hot_hours double precision)
 RETURNS double precision
 LANGUAGE sql
 STABLE
AS $function$
    SELECT CASE WHEN isfinite(created_at)
        THEN sign(score::float8) * log(greatest(abs(score), 1)::float8) + date_part('epoch', created_at) / 3600 / hot_hours
        ELSE score - 2::float8 ^ 52 END
$function$;

CREATE OR REPLACE FUNCTION likelock.new_key(kind text, id text)
 RETURNS bigint
 LANGUAGE sql
AS $function$ SELECT nextval('likelock.target_keys') << 15 | likelock.shard(kind, id) $function$;

CREATE TABLE likelock.kinds (
    name         text COLLATE "C" NOT NULL,
    emoji        boolean NOT NULL DEFAULT false,
    hot_hours    double precision NOT NULL DEFAULT 12.5,
    reordered_to text COLLATE "C",
    CONSTRAINT kinds_hot_hours_check CHECK (hot_hours >= 1::double precision AND hot_hours <= 8760::double precision),
    CONSTRAINT kinds_pkey PRIMARY KEY (name)
);

CREATE TABLE likelock.bans (
    member_id text COLLATE "C" NOT NULL,
    banned_at timestamptz NOT NULL,
    CONSTRAINT bans_pkey PRIMARY KEY (member_id)
);
CREATE INDEX bans_by_time ON likelock.bans (banned_at, member_id);

CREATE TABLE likelock.change_digests (
    digest     bigint NOT NULL,
    "position" bigint NOT NULL,
    CONSTRAINT change_digests_pkey PRIMARY KEY (digest)
);

CREATE TABLE likelock.changes (
    "position" bigint NOT NULL DEFAULT 0,
    serial     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    checksum   bigint NOT NULL DEFAULT 0,
    at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    size       integer NOT NULL,
    kind       text NOT NULL,
    cause      text NOT NULL,
    owners     jsonb,
    private    text[],
    ids        text[] NOT NULL,
    members    text[],
    names      text[],
    deltas     integer[],
    times      timestamptz[],
    counts     bigint[],
    dated      integer[],
    notify     integer[],
    CONSTRAINT changes_pkey PRIMARY KEY ("position", serial)
) WITH (toast_tuple_target=8160);
ALTER TABLE likelock.changes ALTER ids SET STORAGE EXTERNAL;
ALTER TABLE likelock.changes ALTER members SET STORAGE EXTERNAL;
ALTER TABLE likelock.changes ALTER names SET STORAGE EXTERNAL;
ALTER TABLE likelock.changes ALTER deltas SET STORAGE EXTERNAL;
ALTER TABLE likelock.changes ALTER times SET STORAGE EXTERNAL;
ALTER TABLE likelock.changes ALTER counts SET STORAGE EXTERNAL;

CREATE TABLE likelock.deleted_targets (
    key        bigint NOT NULL,
    version    bigint NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    shard      smallint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    swept_to   text COLLATE "C" DEFAULT ''::text,
    CONSTRAINT deleted_targets_pkey PRIMARY KEY (key, shard)
);
CREATE INDEX deleted_targets_by_id ON likelock.deleted_targets (kind, id);
CREATE INDEX deleted_targets_by_time ON likelock.deleted_targets (deleted_at) WHERE swept_to IS NULL;
CREATE INDEX deleted_targets_to_sweep ON likelock.deleted_targets (deleted_at) WHERE swept_to IS NOT NULL;

CREATE TABLE likelock.feed (
    only_row  boolean NOT NULL DEFAULT true,
    retention interval,
    CONSTRAINT feed_only_row_check CHECK (only_row),
    CONSTRAINT feed_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.feed_bounds (
    only_row       boolean NOT NULL DEFAULT true,
    start          bigint NOT NULL DEFAULT 0,
    start_checksum bigint NOT NULL DEFAULT 0,
    head           bigint NOT NULL DEFAULT 0,
    head_checksum  bigint NOT NULL DEFAULT 0,
    CONSTRAINT feed_bounds_only_row_check CHECK (only_row),
    CONSTRAINT feed_bounds_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.format (
    format      integer NOT NULL,
    definitions text NOT NULL DEFAULT ''::text,
    CONSTRAINT format_pkey PRIMARY KEY (format)
);

CREATE TABLE likelock.guest_key (
    only_row boolean NOT NULL DEFAULT true,
    secret   text NOT NULL,
    CONSTRAINT guest_key_only_row_check CHECK (only_row),
    CONSTRAINT guest_key_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.kind_reactions (
    kind       text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    group_name text COLLATE "C" NOT NULL DEFAULT ''::text,
    private    boolean NOT NULL DEFAULT false,
    weight     integer NOT NULL DEFAULT 0,
    self       boolean NOT NULL DEFAULT true,
    guests     boolean NOT NULL DEFAULT false,
    retired    boolean NOT NULL DEFAULT false,
    CONSTRAINT kind_reactions_kind_fkey FOREIGN KEY (kind) REFERENCES likelock.kinds(name) ON DELETE CASCADE,
    CONSTRAINT kind_reactions_pkey PRIMARY KEY (kind, name),
    CONSTRAINT weight_in_range CHECK (weight >= '-100'::integer AND weight <= 100 AND (weight = 0 OR NOT private))
);

CREATE TABLE likelock.lifted_bans (
    member_id text COLLATE "C" NOT NULL,
    lifted_at timestamptz NOT NULL,
    CONSTRAINT lifted_bans_pkey PRIMARY KEY (member_id)
);

CREATE TABLE likelock.migrations (
    id         integer NOT NULL,
    version_id text,
    is_applied boolean,
    CONSTRAINT migrations_notice PRIMARY KEY (id)
);

CREATE TABLE likelock.mode (
    only_row       boolean NOT NULL DEFAULT true,
    epoch          bigint NOT NULL,
    valid_from     bigint NOT NULL,
    likes_buffered boolean NOT NULL,
    views_buffered boolean NOT NULL,
    redis_prefix   text NOT NULL,
    CONSTRAINT mode_only_row_check CHECK (only_row),
    CONSTRAINT mode_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.orders (
    target bigint NOT NULL,
    score  bigint NOT NULL,
    hot    double precision NOT NULL,
    best   double precision NOT NULL,
    shard  smallint NOT NULL,
    kind   text COLLATE "C" NOT NULL,
    id     text COLLATE "C" NOT NULL,
    CONSTRAINT orders_pkey PRIMARY KEY (target, shard)
);
CREATE INDEX orders_by_best ON likelock.orders (kind, best DESC, id);
CREATE INDEX orders_by_hot ON likelock.orders (kind, hot DESC, id);
CREATE INDEX orders_by_score ON likelock.orders (kind, score DESC, id);

CREATE TABLE likelock.ranking_buckets (
    target    bigint NOT NULL,
    starts_at timestamptz NOT NULL,
    count     bigint NOT NULL,
    shard     smallint NOT NULL,
    tier      smallint NOT NULL,
    name      text COLLATE "C" NOT NULL,
    CONSTRAINT ranking_buckets_pkey PRIMARY KEY (target, name, tier, starts_at, shard)
) WITH (fillfactor=80);
CREATE INDEX ranking_buckets_by_age ON likelock.ranking_buckets (tier, starts_at);

CREATE TABLE likelock.ranking_queue (
    serial  bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    size    integer NOT NULL,
    targets bigint[] NOT NULL,
    names   text[] COLLATE "C",
    deltas  bigint[],
    times   timestamptz[],
    CONSTRAINT ranking_queue_pkey PRIMARY KEY (serial)
) WITH (toast_tuple_target=8160);
ALTER TABLE likelock.ranking_queue ALTER targets SET STORAGE EXTERNAL;
ALTER TABLE likelock.ranking_queue ALTER names SET STORAGE EXTERNAL;
ALTER TABLE likelock.ranking_queue ALTER deltas SET STORAGE EXTERNAL;
ALTER TABLE likelock.ranking_queue ALTER times SET STORAGE EXTERNAL;

CREATE TABLE likelock.ranking_turn (
    only_row   boolean NOT NULL DEFAULT true,
    due_at     timestamptz NOT NULL DEFAULT now(),
    rebuilt_to bigint,
    CONSTRAINT ranking_turn_only_row_check CHECK (only_row),
    CONSTRAINT ranking_turn_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.rankings (
    target     bigint NOT NULL,
    last_hour  bigint NOT NULL,
    last_day   bigint NOT NULL,
    last_week  bigint NOT NULL,
    last_month bigint NOT NULL,
    total      bigint NOT NULL,
    shard      smallint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    CONSTRAINT rankings_pkey PRIMARY KEY (kind, id, name, target, shard)
);
CREATE INDEX rankings_by_last_day ON likelock.rankings (kind, name, last_day DESC, id) WHERE last_day > 0;
CREATE INDEX rankings_by_last_hour ON likelock.rankings (kind, name, last_hour DESC, id) WHERE last_hour > 0;
CREATE INDEX rankings_by_last_month ON likelock.rankings (kind, name, last_month DESC, id) WHERE last_month > 0;
CREATE INDEX rankings_by_last_week ON likelock.rankings (kind, name, last_week DESC, id) WHERE last_week > 0;
CREATE INDEX rankings_by_total ON likelock.rankings (kind, name, total DESC, id) WHERE total > 0;

CREATE TABLE likelock.revisions (
    only_row  boolean NOT NULL DEFAULT true,
    kinds     bigint NOT NULL DEFAULT (1::double precision + floor(random() * '1000000000000000'::numeric::double precision)),
    bans      timestamptz NOT NULL DEFAULT now(),
    ban_count integer NOT NULL DEFAULT 0,
    CONSTRAINT revisions_only_row_check CHECK (only_row),
    CONSTRAINT revisions_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.schema_history (
    id         integer NOT NULL GENERATED BY DEFAULT AS IDENTITY,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp     timestamp without time zone NOT NULL DEFAULT now(),
    CONSTRAINT migrations_pkey PRIMARY KEY (id)
);

CREATE TABLE likelock.search_blocked_words (
    word text COLLATE "C" NOT NULL,
    CONSTRAINT search_blocked_words_pkey PRIMARY KEY (word)
);

CREATE TABLE likelock.search_blocklist (
    keyword text COLLATE "C" NOT NULL,
    CONSTRAINT search_blocklist_pkey PRIMARY KEY (keyword)
);

CREATE TABLE likelock.search_buckets (
    keyword   text COLLATE "C" NOT NULL,
    minutes   integer NOT NULL,
    starts_at timestamptz NOT NULL,
    count     bigint NOT NULL,
    CONSTRAINT search_buckets_pkey PRIMARY KEY (keyword, minutes, starts_at)
) WITH (fillfactor=80);
CREATE INDEX search_buckets_by_time ON likelock.search_buckets (minutes, starts_at);

CREATE TABLE likelock.search_logs (
    log        text NOT NULL,
    last_batch bigint NOT NULL,
    CONSTRAINT search_logs_pkey PRIMARY KEY (log)
);

CREATE TABLE likelock.search_member_counts (
    keyword text COLLATE "C" NOT NULL,
    members bigint NOT NULL,
    CONSTRAINT search_member_counts_pkey PRIMARY KEY (keyword)
);

CREATE TABLE likelock.search_member_digests (
    keyword text COLLATE "C" NOT NULL,
    digest  text COLLATE "C" NOT NULL,
    CONSTRAINT search_member_digests_pkey PRIMARY KEY (keyword, digest)
);
CREATE INDEX search_member_digests_by_digest ON likelock.search_member_digests (digest);

CREATE TABLE likelock.search_revision (
    only_row boolean NOT NULL DEFAULT true,
    revision text NOT NULL DEFAULT md5(random()::text),
    CONSTRAINT search_revision_only_row_check CHECK (only_row),
    CONSTRAINT search_revision_pkey PRIMARY KEY (only_row)
);

CREATE TABLE likelock.searches (
    keyword     text COLLATE "C" NOT NULL,
    count       bigint NOT NULL,
    searched_on date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'::text)::date,
    CONSTRAINT searches_pkey PRIMARY KEY (keyword)
) WITH (fillfactor=80);
CREATE INDEX searches_by_count ON likelock.searches (count DESC, keyword);

CREATE TABLE likelock.servers (
    id      text NOT NULL,
    seen_at timestamptz NOT NULL,
    format  integer NOT NULL,
    CONSTRAINT current_format CHECK (format = 3),
    CONSTRAINT servers_pkey PRIMARY KEY (id)
);

CREATE TABLE likelock.site (
    id text NOT NULL,
    CONSTRAINT site_pkey PRIMARY KEY (id)
);

CREATE TABLE likelock.stored_reactions (
    target     bigint NOT NULL,
    reacted_at timestamptz NOT NULL,
    shard      smallint NOT NULL,
    timed      boolean NOT NULL DEFAULT true,
    kind       text COLLATE "C" NOT NULL,
    reaction   text COLLATE "C" NOT NULL,
    member_id  text COLLATE "C" NOT NULL,
    CONSTRAINT stored_reactions_pkey PRIMARY KEY (target, member_id, reaction, shard)
);
CREATE INDEX stored_reactions_by_member ON likelock.stored_reactions (member_id, kind, reaction, reacted_at, target) WHERE kind <> ''::text;
CREATE INDEX stored_reactions_by_time ON likelock.stored_reactions (target, reaction, reacted_at, member_id) WHERE reaction <> ''::text;

CREATE TABLE likelock.stored_targets (
    key         bigint NOT NULL,
    view_count  bigint NOT NULL DEFAULT 0,
    version     bigint NOT NULL DEFAULT 0,
    created_at  timestamptz NOT NULL DEFAULT '-infinity'::timestamp with time zone,
    shard       smallint NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    state       text NOT NULL DEFAULT 'open'::text,
    own_state   text NOT NULL DEFAULT 'open'::text,
    counts      jsonb NOT NULL DEFAULT '{}'::jsonb,
    parent_kind text COLLATE "C",
    parent_id   text COLLATE "C",
    owner       text COLLATE "C",
    tags        text[] COLLATE "C" NOT NULL DEFAULT '{}'::text[],
    CONSTRAINT stored_targets_kind_fkey FOREIGN KEY (kind) REFERENCES likelock.kinds(name),
    CONSTRAINT stored_targets_pkey PRIMARY KEY (kind, id, shard)
) WITH (fillfactor=70);
CREATE INDEX stored_targets_by_board ON likelock.stored_targets ((
CASE
    WHEN parent_kind = 'board'::text THEN parent_id
    ELSE NULL::text
END)) WHERE kind = 'comment'::text;
CREATE UNIQUE INDEX stored_targets_by_key ON likelock.stored_targets (key, shard);
CREATE INDEX stored_targets_by_owner ON likelock.stored_targets (owner, kind, id) WHERE owner IS NOT NULL;
CREATE INDEX stored_targets_by_parent ON likelock.stored_targets (parent_kind, parent_id, kind, id) WHERE parent_id IS NOT NULL;
CREATE INDEX stored_targets_by_state ON likelock.stored_targets (kind, state) WHERE state <> 'open'::text;
CREATE INDEX stored_targets_by_tag ON likelock.stored_targets USING gin (tags) WHERE tags <> '{}'::text[];
CREATE INDEX stored_targets_by_time ON likelock.stored_targets (kind, created_at DESC, id);

CREATE TABLE likelock.voided_reactions (
    target     bigint NOT NULL,
    void       bigint NOT NULL,
    reacted_at timestamptz NOT NULL,
    shard      smallint NOT NULL,
    timed      boolean NOT NULL,
    reaction   text COLLATE "C" NOT NULL,
    CONSTRAINT voided_reactions_pkey PRIMARY KEY (target, void, reaction, shard)
);
CREATE INDEX voided_reactions_by_void ON likelock.voided_reactions (void, target);

CREATE TABLE likelock.voids (
    key        bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL,
    since      timestamptz,
    id         text COLLATE "C" NOT NULL,
    member_id  text COLLATE "C" NOT NULL,
    owner      text COLLATE "C",
    state      text NOT NULL DEFAULT 'taking'::text,
    reason     text NOT NULL DEFAULT ''::text,
    CONSTRAINT voids_id_key UNIQUE (id),
    CONSTRAINT voids_pkey PRIMARY KEY (key),
    CONSTRAINT voids_state_check CHECK (state = ANY (ARRAY['taking'::text, 'held'::text, 'restoring'::text]))
);
CREATE INDEX voids_by_member ON likelock.voids (member_id, created_at, id);
CREATE INDEX voids_by_time ON likelock.voids (created_at, id);

CREATE TABLE likelock.webhook_senders (
    name        text NOT NULL,
    alive_until timestamptz NOT NULL,
    CONSTRAINT webhook_senders_pkey PRIMARY KEY (name)
);

CREATE TABLE likelock.webhooks (
    id           text NOT NULL,
    "position"   bigint NOT NULL,
    checksum     bigint NOT NULL,
    sender       text NOT NULL DEFAULT ''::text,
    paused_until timestamptz NOT NULL DEFAULT '-infinity'::timestamp with time zone,
    CONSTRAINT webhooks_pkey PRIMARY KEY (id)
);

CREATE OR REPLACE FUNCTION likelock.digests(change likelock.changes)
 RETURNS TABLE(n integer, id text, member text, name text, delta integer, digest bigint)
 LANGUAGE sql
 IMMUTABLE
AS $function$
    SELECT n::int, id, member, coalesce(name, 'like'), delta, hashtextextended(
        change.kind || ' ' || coalesce(name, 'like') || ' ' || id || E'\t' || member COLLATE "C", 0)
    FROM unnest(change.ids, change.members, change.names, change.deltas) WITH ORDINALITY AS item(id, member, name, delta, n)
    WHERE (change.owners IS NOT NULL OR -1 = ANY (change.deltas)) AND member IS NOT NULL AND (delta < 0 OR change.owners ? id)
$function$;
