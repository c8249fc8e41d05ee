-- The bytes of results' files and snapshots, once by content.
CREATE TABLE contents (
    sha256  TEXT NOT NULL PRIMARY KEY,
    size    INTEGER NOT NULL,
    content BLOB NOT NULL -- deflated if shorter than size
) STRICT;

-- A deleted result leaves its rows here, without a result, until a purge has seen to their content.
ALTER TABLE result_files RENAME TO old_result_files;
CREATE TABLE result_files (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    result      INTEGER REFERENCES results ON DELETE SET NULL,
    in_snapshot INTEGER NOT NULL, -- 1: it is a part of what the result was made from
    name        TEXT NOT NULL,
    size        INTEGER NOT NULL,
    sha256      TEXT NOT NULL REFERENCES contents,
    methods     INTEGER NOT NULL,
    classes     INTEGER NOT NULL,
    UNIQUE (result, in_snapshot, name)
) STRICT;
CREATE INDEX result_files_by_content ON result_files (sha256);

-- The newest copy is the least likely to be damaged. SQLite needs a WHERE before ON CONFLICT.
INSERT INTO contents SELECT sha256, size, content FROM old_result_files
    WHERE TRUE ORDER BY result DESC ON CONFLICT DO NOTHING;
INSERT INTO result_files (result, in_snapshot, name, size, sha256, methods, classes)
    SELECT result, 0, name, size, sha256, methods, classes
    FROM old_result_files;
DROP TABLE old_result_files;

-- The size of the snapshot's setting once it is inflated.
ALTER TABLE results ADD COLUMN setting_size INTEGER NOT NULL DEFAULT 0;
UPDATE results
    SET setting_size = coalesce((SELECT setting_size FROM result_figures WHERE result = id), 0);

CREATE TABLE digests (
    result  INTEGER PRIMARY KEY,
    voters  TEXT NOT NULL,
    setting TEXT NOT NULL,
    census  TEXT NOT NULL
) STRICT;
INSERT INTO digests SELECT result, encode(sha256(voters), 'hex'), encode(sha256(setting), 'hex'),
    encode(sha256(census), 'hex') FROM result_figures;
INSERT INTO contents SELECT digests.voters, length(figures.voters), figures.voters
    FROM digests JOIN result_figures AS figures USING (result) WHERE TRUE ON CONFLICT DO NOTHING;
INSERT INTO contents SELECT digests.setting, length(figures.setting), figures.setting
    FROM digests JOIN result_figures AS figures USING (result) WHERE TRUE ON CONFLICT DO NOTHING;
INSERT INTO contents SELECT digests.census, length(figures.census), figures.census
    FROM digests JOIN result_figures AS figures USING (result) WHERE TRUE ON CONFLICT DO NOTHING;
INSERT INTO result_files (result, in_snapshot, name, size, sha256, methods, classes)
    SELECT result, 1, 'voters', size, sha256, -1, -1
    FROM digests JOIN contents ON sha256 = voters;
INSERT INTO result_files (result, in_snapshot, name, size, sha256, methods, classes)
    SELECT result, 1, 'setting', size, sha256, -1, -1
    FROM digests JOIN contents ON sha256 = setting;
INSERT INTO result_files (result, in_snapshot, name, size, sha256, methods, classes)
    SELECT result, 1, 'counts', size, sha256, -1, -1
    FROM digests JOIN contents ON sha256 = census;
DROP TABLE digests;
DROP TABLE result_figures;
