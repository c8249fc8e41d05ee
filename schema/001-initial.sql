-- Times are milliseconds since 1970. An empty package means none.
-- These are SQLite's words; postgresql/translate.awk has PostgreSQL's.

CREATE TABLE builds (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT UNIQUE, -- NULL: removed, and waiting to be purged
    created     INTEGER NOT NULL,
    last_active INTEGER NOT NULL
) STRICT;

CREATE TABLE devices (
    id          INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, since results list them
    name        TEXT NOT NULL UNIQUE,
    first_seen  INTEGER NOT NULL,
    last_upload INTEGER NOT NULL
) STRICT;

CREATE TABLE labels (
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (device, name)
) STRICT, WITHOUT ROWID;

-- What one merge reads.
CREATE TABLE streams (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    build       INTEGER NOT NULL REFERENCES builds ON DELETE CASCADE,
    kind        TEXT NOT NULL,
    package     TEXT NOT NULL,
    revision    INTEGER NOT NULL DEFAULT 0, -- rises whenever a merge's input changes
    next_slot   INTEGER NOT NULL DEFAULT 0,
    devices     INTEGER NOT NULL DEFAULT 0,
    last_upload INTEGER NOT NULL DEFAULT 0,
    UNIQUE (build, kind, package)
) STRICT;

-- One dex file under one key, numbered within its stream. A count of -1 is unknown.
CREATE TABLE slots (
    stream     INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    digest     INTEGER NOT NULL, -- of the rest, since a key can be too long for an index
    key        BLOB NOT NULL,    -- need not be UTF-8
    checksum   INTEGER NOT NULL,
    method_ids INTEGER NOT NULL,
    type_ids   INTEGER NOT NULL,
    PRIMARY KEY (stream, number)
) STRICT; -- without rowids, SQLite would rather scan a stream than use the next index
CREATE INDEX slots_by_digest ON slots (stream, digest);

-- Has a row while the file may still hold copies of a deleted package's name.
CREATE TABLE stale_names (id INTEGER PRIMARY KEY) STRICT;
CREATE TRIGGER slot_deleted AFTER DELETE ON slots
BEGIN INSERT OR IGNORE INTO stale_names VALUES (1); END;
CREATE TRIGGER stream_deleted AFTER DELETE ON streams
BEGIN INSERT OR IGNORE INTO stale_names VALUES (1); END;

-- A device in a stream.
CREATE TABLE members (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    stream      INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    device      INTEGER NOT NULL REFERENCES devices,
    revision    INTEGER NOT NULL, -- rises with each change to its samples
    version     INTEGER NOT NULL, -- the newest profile version that it sent
    last_upload INTEGER NOT NULL,
    roster      BLOB NOT NULL,    -- the slots that it has samples in, as varint deltas
    UNIQUE (stream, device)
) STRICT;
CREATE INDEX members_by_device ON members (device);

-- The digest of a member's last upload under each package parameter, to notice a repeat.
CREATE TABLE receipts (
    member  INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    package TEXT NOT NULL,
    digest  TEXT NOT NULL,
    version INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    PRIMARY KEY (member, package)
) STRICT, WITHOUT ROWID;

CREATE TABLE samples (
    id    INTEGER PRIMARY KEY, -- member << 24 | slot
    items BLOB NOT NULL
) STRICT;

-- Changes to samples that the tallies lack so far: a row for each upload and shard of slots.
CREATE TABLE journal (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    stream  INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    shard   INTEGER NOT NULL,
    size    INTEGER NOT NULL,
    -- In place of entries, a new member's row stands for the shard's samples from this id on.
    first_sample INTEGER,
    entries BLOB NOT NULL
) STRICT;
CREATE INDEX journal_by_shard ON journal (stream, shard, id, size);
CREATE INDEX journal_by_sample ON journal (first_sample) WHERE first_sample IS NOT NULL;

CREATE TABLE tallies (
    id       INTEGER PRIMARY KEY, -- stream << 24 | slot
    revision INTEGER NOT NULL,
    samples  INTEGER NOT NULL,
    counts   BLOB NOT NULL
) STRICT;

-- A classesN.dex entry, once by content.
CREATE TABLE dex_entries (
    sha256   TEXT NOT NULL PRIMARY KEY,
    size     INTEGER NOT NULL,
    wanted   INTEGER NOT NULL, -- when a registration last brought it
    deflated BLOB NOT NULL
) STRICT;

CREATE TABLE jars (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    build     INTEGER NOT NULL REFERENCES builds ON DELETE CASCADE,
    package   TEXT NOT NULL,
    name      TEXT NOT NULL,
    role      TEXT NOT NULL,
    is_update INTEGER NOT NULL,
    digest    TEXT NOT NULL, -- of its dex files
    UNIQUE (build, package, name, is_update, digest)
) STRICT;

CREATE TABLE dex_files (
    jar            INTEGER NOT NULL REFERENCES jars ON DELETE CASCADE,
    position       INTEGER NOT NULL,
    entry          TEXT NOT NULL REFERENCES dex_entries,
    header_offset  INTEGER NOT NULL,
    checksum       INTEGER NOT NULL,
    other_checksum INTEGER NOT NULL,
    PRIMARY KEY (jar, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX dex_files_by_entry ON dex_files (entry);

-- A named job on one stream, and how its last run went.
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    build    INTEGER NOT NULL REFERENCES builds ON DELETE CASCADE,
    kind     TEXT NOT NULL,
    package  TEXT NOT NULL,
    name     TEXT NOT NULL,
    last_run INTEGER NOT NULL,
    outcome  TEXT NOT NULL,
    message  TEXT NOT NULL,
    stamp    TEXT NOT NULL, -- digest of all that the run read
    UNIQUE (build, kind, package, name)
) STRICT;

CREATE TABLE results (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    job         INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    created     INTEGER NOT NULL,
    held        INTEGER NOT NULL,
    pinned      INTEGER NOT NULL DEFAULT 0,
    devices     INTEGER NOT NULL,
    main_file   TEXT NOT NULL,
    fingerprint TEXT NOT NULL -- digest of the options and the registered files
) STRICT;
CREATE INDEX results_by_job ON results (job, held, id);

CREATE TABLE result_files (
    result   INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    name     TEXT NOT NULL,
    size     INTEGER NOT NULL,
    sha256   TEXT NOT NULL,
    methods  INTEGER NOT NULL,
    classes  INTEGER NOT NULL,
    content  BLOB NOT NULL, -- deflated if shorter than size
    PRIMARY KEY (result, name)
) STRICT;

-- A result's snapshot: what it was made from.
CREATE TABLE result_figures (
    result       INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    voters       BLOB NOT NULL,
    setting_size INTEGER NOT NULL,
    setting      BLOB NOT NULL,
    census       BLOB NOT NULL
) STRICT;

-- The dex files that named a result's items. Their entries stay while it does.
CREATE TABLE result_code (
    result         INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    place          INTEGER NOT NULL,
    entry          TEXT NOT NULL,
    header_offset  INTEGER NOT NULL,
    checksum       INTEGER NOT NULL,
    other_checksum INTEGER NOT NULL,
    position       INTEGER NOT NULL,
    jar            TEXT NOT NULL,
    role           TEXT NOT NULL,
    PRIMARY KEY (result, place)
) STRICT, WITHOUT ROWID;
CREATE INDEX result_code_by_entry ON result_code (entry);

CREATE TABLE activity (
    hour     INTEGER PRIMARY KEY, -- its start
    accepted INTEGER NOT NULL,
    refused  INTEGER NOT NULL
) STRICT;

-- Refused uploads, by name: the device and the build need not exist. Empty where unknown.
CREATE TABLE refusals (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    device    TEXT NOT NULL,
    build     TEXT NOT NULL,
    code      TEXT NOT NULL,
    message   TEXT NOT NULL,
    times     INTEGER NOT NULL,
    last_time INTEGER NOT NULL,
    UNIQUE (device, build, code)
) STRICT;

CREATE TABLE schedules (
    job      TEXT NOT NULL PRIMARY KEY,
    last_due INTEGER NOT NULL,
    error    TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL UNIQUE,
    sha256       TEXT NOT NULL UNIQUE,
    role         TEXT NOT NULL,
    device       TEXT NOT NULL,    -- empty: any
    created      INTEGER NOT NULL,
    expires      INTEGER NOT NULL, -- 0: never
    builds_made  INTEGER NOT NULL DEFAULT 0,
    devices_made INTEGER NOT NULL DEFAULT 0,
    keys_made    INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Denylists and rule files, for jobs to name.
CREATE TABLE files (
    name    TEXT NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL,
    sha256  TEXT NOT NULL,
    stored  INTEGER NOT NULL,
    content BLOB NOT NULL
) STRICT;

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    time    INTEGER NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL
) STRICT;
