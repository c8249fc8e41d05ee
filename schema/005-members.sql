-- The votes, items and weight of each sample in the roster, as varints. NULL until the daemon's
-- next start has measured them, which SQL cannot do.
ALTER TABLE members ADD COLUMN sizes BLOB;
CREATE INDEX members_unmeasured ON members (id) WHERE sizes IS NULL;

-- All that a device has stored for one build, added up.
CREATE TABLE device_builds (
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    build  INTEGER NOT NULL REFERENCES builds ON DELETE CASCADE,
    votes  INTEGER NOT NULL,
    items  INTEGER NOT NULL,
    digest INTEGER NOT NULL, -- equal for devices with the same samples
    PRIMARY KEY (device, build)
) STRICT, WITHOUT ROWID;
CREATE INDEX device_builds_by_digest ON device_builds (build, digest);

-- An admin's decision that a device is set aside, or else that it always takes part.
CREATE TABLE device_overrides (
    device    INTEGER PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    set_aside INTEGER NOT NULL,
    reason    TEXT NOT NULL
) STRICT;

-- The devices that a job's last count set aside by itself.
CREATE TABLE outliers (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    reason TEXT NOT NULL,
    PRIMARY KEY (job, device)
) STRICT, WITHOUT ROWID;
CREATE INDEX outliers_by_device ON outliers (device);

-- From here on, next_slot means that no lower number is free.
UPDATE streams SET next_slot = 0;

-- A pooled build's samples are named by any build's dex files.
CREATE INDEX dex_files_by_checksum ON dex_files (checksum);
CREATE INDEX dex_files_by_other_checksum ON dex_files (other_checksum);
