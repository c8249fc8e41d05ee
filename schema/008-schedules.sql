-- A hash of all that the job could read when it was last found up to date, or 0.
ALTER TABLE jobs ADD COLUMN outline INTEGER NOT NULL DEFAULT 0;

-- How often a build, a stream, a jar, a mapping or a stored file has gone. It is part of each
-- outline, which could otherwise come back to an earlier value. It has one row at most.
CREATE TABLE deletions (
    id    INTEGER PRIMARY KEY,
    times INTEGER NOT NULL
) STRICT;

-- A scheduled merge has a row from its start until its outcome is stored. So a row that stays is of
-- a merge whose daemon died.
CREATE TABLE unfinished_merges (
    job       TEXT NOT NULL,
    target    INTEGER NOT NULL, -- a hash of the build, the kind and the package
    setting   INTEGER NOT NULL, -- a hash of the job's configuration
    runner    INTEGER NOT NULL, -- the process that began it; 0 once a round has found it so
    kills     INTEGER NOT NULL,
    last_kill INTEGER NOT NULL, -- when a round found the last of them
    PRIMARY KEY (job, target)
) STRICT, WITHOUT ROWID;

-- A file without a mapping takes that of a copy, which must not mean going through every build.
CREATE INDEX jars_with_mappings ON jars (package, digest, id) WHERE mapping IS NOT NULL;
