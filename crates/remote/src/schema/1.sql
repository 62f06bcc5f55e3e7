-- The tables of version 1. Only the schema's owner can touch them; all others call functions.

CREATE SCHEMA tsuiki;

CREATE DOMAIN tsuiki.label AS text COLLATE "C" CHECK (octet_length(VALUE) <= 1024 AND VALUE ~ '\S');

-- One row. Every later version keeps `tsuiki.version()`, which reads it.
CREATE TABLE tsuiki.settings (
    version integer NOT NULL,
    -- How long a delivered body stays.
    keep interval NOT NULL
);
INSERT INTO tsuiki.settings VALUES (1, '7 days');

-- A login role that has a row here is confined to these sessions.
CREATE TABLE tsuiki.bindings (
    login name PRIMARY KEY,
    sessions text[] NOT NULL
);

CREATE TABLE tsuiki.relays (
    -- Stands for one home.
    id text COLLATE "C" PRIMARY KEY,
    home text NOT NULL,
    -- Grows at each start, and when a file is taken over. A process with a lower one must stop.
    generation bigint NOT NULL DEFAULT 0,
    seen timestamptz NOT NULL DEFAULT now(),
    -- It waits for a notification.
    idle boolean NOT NULL DEFAULT false,
    -- How long its last batch took, up to 100 ms. A worker first looks for its receipt after as long.
    round_ms integer NOT NULL DEFAULT 0
);

CREATE TABLE tsuiki.files (
    path text COLLATE "C" PRIMARY KEY,
    relay text COLLATE "C" NOT NULL REFERENCES tsuiki.relays,
    -- False once it has left its relay's allowlist. Its older tasks still report to that relay.
    listed boolean NOT NULL,
    is_default boolean NOT NULL DEFAULT false,
    -- Why it cannot take reports: {"reason", "message", "hint"}.
    damage jsonb
);
CREATE INDEX files_by_relay ON tsuiki.files (relay);
CREATE UNIQUE INDEX one_default ON tsuiki.files (is_default) WHERE is_default;

CREATE TABLE tsuiki.sessions (
    name tsuiki.label PRIMARY KEY,
    path text COLLATE "C" NOT NULL REFERENCES tsuiki.files
);

-- The tables below have no foreign keys, whose checks would lock a shared row for each report.
-- A ticket is a random number that names one call, so that repeating the call changes nothing.
CREATE TABLE tsuiki.tasks (
    seq bigserial PRIMARY KEY,
    id tsuiki.label NOT NULL UNIQUE,
    title tsuiki.label NOT NULL,
    session tsuiki.label,
    path text COLLATE "C" NOT NULL,
    status text NOT NULL DEFAULT 'pending',
    since timestamptz NOT NULL DEFAULT now(),
    worker tsuiki.label,
    lease interval,
    lease_end timestamptz,
    takeovers integer NOT NULL DEFAULT 0,
    add_ticket bigint,
    claim_ticket bigint,
    status_ticket bigint
);
CREATE UNIQUE INDEX tasks_by_add_ticket ON tsuiki.tasks (add_ticket) WHERE add_ticket IS NOT NULL;
CREATE INDEX pending_tasks ON tsuiki.tasks (seq) WHERE status = 'pending';
CREATE INDEX pending_by_session ON tsuiki.tasks (session, seq) WHERE status = 'pending';
CREATE INDEX running_by_lease ON tsuiki.tasks (lease_end) WHERE status = 'running';
CREATE INDEX running_by_ticket ON tsuiki.tasks (claim_ticket) WHERE status = 'running';

CREATE TABLE tsuiki.reports (
    id bigserial PRIMARY KEY,
    task bigint NOT NULL,
    session text COLLATE "C",
    outcome text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    -- Digests of the retry key and of the body. They outlast the body, so a late retry is known.
    key bytea NOT NULL,
    digest bytea NOT NULL,
    ticket bigint NOT NULL,
    size integer NOT NULL,
    -- Both are removed some time after delivery.
    body text,
    meta text,
    UNIQUE (task, key)
);
CREATE INDEX reports_by_session ON tsuiki.reports (session, id) WHERE session IS NOT NULL;

-- The reports that a relay is to fetch. Rows come and go, so it is vacuumed whatever its size.
CREATE TABLE tsuiki.queue (
    path text COLLATE "C",
    report bigint,
    PRIMARY KEY (path, report)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- What a relay has made of a report.
CREATE TABLE tsuiki.receipts (
    report bigint PRIMARY KEY,
    -- Unlike reports' ids, these are committed in order.
    turn bigserial UNIQUE,
    path text COLLATE "C" NOT NULL,
    state text NOT NULL CHECK (state IN ('saved', 'held', 'refused')),
    -- The report's number in the relay's store, and so in its file.
    number bigint,
    reason text,
    hint text,
    -- The file it went to, which the relay's operator may have changed.
    target text,
    start bigint,
    length bigint,
    -- When it was saved or refused, for as long as its body is still here.
    kept_since timestamptz
);
CREATE INDEX held_receipts ON tsuiki.receipts (path, report) WHERE state = 'held';
CREATE INDEX kept_bodies ON tsuiki.receipts (kept_since) WHERE kept_since IS NOT NULL;
