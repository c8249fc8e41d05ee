-- What an enrol token gives to each of its devices.
CREATE TABLE token_labels (
    token INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (token, name)
) STRICT, WITHOUT ROWID;

-- When an enrol token has its whole rate again, in microseconds since 1970.
ALTER TABLE tokens ADD COLUMN settled INTEGER NOT NULL DEFAULT 0;

-- A revoked enrol token keeps its row, its name and its quota for as long as it has devices.
ALTER TABLE tokens ADD COLUMN revoked INTEGER NOT NULL DEFAULT 0;

-- Who set the label. 0: an upload; 1: the agent's report; 2: its token, which nobody overrides.
ALTER TABLE labels ADD COLUMN source INTEGER NOT NULL DEFAULT 0;

-- A phone that has enrolled. The row outlasts a device that an admin removes, to keep it away.
CREATE TABLE agents (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    device   TEXT NOT NULL UNIQUE,
    identity TEXT NOT NULL,    -- the SHA-256 of its secret, whose start is in the device's name
    token    INTEGER NOT NULL, -- with which it last enrolled; a stopped agent's may be gone
    state    INTEGER NOT NULL, -- 0: active; 1: stopped; 2: leaving, along with its token
    build    TEXT NOT NULL,    -- these two are as it last reported them
    trouble  TEXT NOT NULL
) STRICT;
CREATE INDEX agents_by_token ON agents (token, state);
CREATE INDEX agents_leaving ON agents (id) WHERE state = 2;
CREATE INDEX agents_in_trouble ON agents (trouble, build) WHERE trouble <> '';

-- An agent has one, or two while it changes over to a new one.
CREATE TABLE credentials (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    agent   INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    sha256  TEXT NOT NULL UNIQUE,
    expires INTEGER NOT NULL
) STRICT;
CREATE INDEX credentials_by_agent ON credentials (agent);

-- What the agent's last upload has left, to say what the samples include. Empty if nothing is known.
ALTER TABLE device_builds ADD COLUMN mark TEXT NOT NULL DEFAULT '';

-- No agent brings these back. A build that is made again in another way loses its row.
CREATE TABLE removed_builds (name TEXT NOT NULL PRIMARY KEY) STRICT;
