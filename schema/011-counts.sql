-- No row may be changed by all of a stream's or a token's uploads, which would then take turns. So
-- each connection that writes adds to the row of its own stripe, and readers add the rows up.
CREATE TABLE stream_counts (
    stream      INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    stripe      INTEGER NOT NULL,
    revision    INTEGER NOT NULL, -- rises whenever a merge's input changes
    devices     INTEGER NOT NULL, -- one stripe's may be negative
    last_upload INTEGER NOT NULL,
    PRIMARY KEY (stream, stripe)
) STRICT, WITHOUT ROWID;
INSERT INTO stream_counts SELECT id, 0, revision, devices, last_upload FROM streams;

CREATE TABLE token_counts (
    token        INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,
    stripe       INTEGER NOT NULL,
    builds_made  INTEGER NOT NULL,
    devices_made INTEGER NOT NULL,
    keys_made    INTEGER NOT NULL,
    PRIMARY KEY (token, stripe)
) STRICT, WITHOUT ROWID;
INSERT INTO token_counts SELECT id, 0, builds_made, devices_made, keys_made FROM tokens;

-- These have lost their last member, and are deleted once their journal is folded.
CREATE TABLE emptied_streams (
    stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE
) STRICT;
INSERT INTO emptied_streams SELECT id FROM streams WHERE devices = 0;

ALTER TABLE streams DROP COLUMN revision;
ALTER TABLE streams DROP COLUMN devices;
ALTER TABLE streams DROP COLUMN last_upload;
ALTER TABLE tokens DROP COLUMN builds_made;
ALTER TABLE tokens DROP COLUMN devices_made;
ALTER TABLE tokens DROP COLUMN keys_made;

-- An upload's kind is not known until it is decoded.
CREATE INDEX streams_by_package ON streams (build, package, kind);

-- Whether the row points at a removed member's samples, which are deleted as it is folded.
ALTER TABLE journal ADD COLUMN withdraws INTEGER NOT NULL DEFAULT 0;

-- Their slots are yet to be deleted.
CREATE INDEX tallies_empty ON tallies (id) WHERE samples = 0;
