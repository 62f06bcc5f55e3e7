-- From format 1 to format 2. Its time must not grow with the text that the store holds.

-- Single values about the store as a whole.
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT, WITHOUT ROWID;

-- A running task has a lease while it has a `lease_end`.
ALTER TABLE tasks ADD COLUMN lease_end INTEGER;                     -- in Unix milliseconds
ALTER TABLE tasks ADD COLUMN lease     INTEGER;                     -- its length, in milliseconds
ALTER TABLE tasks ADD COLUMN worker    TEXT;
ALTER TABLE tasks ADD COLUMN takeovers INTEGER NOT NULL DEFAULT 0;  -- leases that ran out before it
CREATE INDEX leases ON tasks (lease_end) WHERE status = 'running' AND lease_end IS NOT NULL;
CREATE INDEX leases_by_session ON tasks (session, lease_end) WHERE status = 'running' AND lease_end IS NOT NULL;

-- The operator took it off the allowlist, so a config that lacks it has lost nothing.
ALTER TABLE targets ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
