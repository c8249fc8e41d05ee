-- How long any daemon has run on this database. Ages are measured by it, since dates can be wrong.
-- The first upkeep adds the one row, and gives the rows of an earlier release their ages.
CREATE TABLE uptime (
    id      INTEGER PRIMARY KEY,
    elapsed INTEGER NOT NULL
) STRICT;

-- `noted` is the row's date as the upkeep last saw it, and `since` the uptime when it first did.
ALTER TABLE devices ADD COLUMN noted INTEGER NOT NULL DEFAULT -1;
ALTER TABLE devices ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE builds ADD COLUMN noted INTEGER NOT NULL DEFAULT -1;
ALTER TABLE builds ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD COLUMN noted INTEGER NOT NULL DEFAULT -1;
ALTER TABLE results ADD COLUMN since INTEGER NOT NULL DEFAULT 0;

-- From here on, `wanted` in dex_entries is the uptime until which an unused entry stays.

-- What retention has lately done to the devices, to the builds and to the results.
CREATE TABLE expiries (
    sort       TEXT NOT NULL PRIMARY KEY,
    kept       INTEGER NOT NULL, -- by its last round
    lost       INTEGER NOT NULL, -- removed, less those that have come in their place
    lost_since INTEGER NOT NULL, -- an uptime
    confirmed  INTEGER NOT NULL  -- an admin has let the rows go whose `since` is at most this
) STRICT;

-- In this table and the next, `since` is the uptime of the row's last change.
ALTER TABLE activity ADD COLUMN since INTEGER NOT NULL DEFAULT 0;

-- Refused uploads, by name: the device and the build need not exist. Empty where unknown.
ALTER TABLE refusals RENAME TO old_refusals;
CREATE TABLE refusals (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    token     INTEGER NOT NULL, -- 0: the caller had none that is valid; -1: it needed none
    sender    TEXT NOT NULL,    -- the device that the caller is bound to, or else `device`
    known     INTEGER NOT NULL, -- whether the sender had stored an upload when the row was made
    device    TEXT NOT NULL,
    build     TEXT NOT NULL,
    cause     INTEGER NOT NULL, -- a checksum of the code and the message's wording
    code      TEXT NOT NULL,
    message   TEXT NOT NULL,
    times     INTEGER NOT NULL,
    last_time INTEGER NOT NULL,
    since     INTEGER NOT NULL
) STRICT;
INSERT INTO refusals (token, sender, known, device, build, cause, code, message, times, last_time,
                      since)
    SELECT -1, device, 0, device, build, -id, code, message, times, last_time, 0
    FROM old_refusals ORDER BY id;
DROP TABLE old_refusals;
CREATE UNIQUE INDEX refusals_by_sender ON refusals (sender, token, cause, device, build);
CREATE INDEX refusals_by_device ON refusals (device);
CREATE INDEX refusals_by_token ON refusals (token, known, id);
CREATE INDEX refusals_by_age ON refusals (since, last_time, id);
