-- A hold outlasts the run that caused it. A held result keeps its reason, and a job keeps that of a
-- hold without a result until it is solved. Each is empty where there is none.
ALTER TABLE results ADD COLUMN hold TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN hold TEXT NOT NULL DEFAULT '';

-- So far only the last run's message was kept, and a result bears the time of its run.
UPDATE results SET hold = coalesce(
    (SELECT message FROM jobs WHERE id = job AND outcome = 'held' AND last_run = created),
    'A gate stopped a result, whose report says why.') WHERE held = 1;
UPDATE jobs SET hold = message WHERE outcome = 'held' AND NOT EXISTS
    (SELECT 1 FROM results WHERE job = jobs.id AND held = 1 AND created = last_run);

-- A device that the job has read, or 0. While it is there, the sweep need not look at the job.
ALTER TABLE jobs ADD COLUMN witness INTEGER NOT NULL DEFAULT 0;
-- Whether its last run with devices read other builds too.
ALTER TABLE jobs ADD COLUMN pools INTEGER NOT NULL DEFAULT 0;

-- An upgrade must erase nothing. With -1, the sweep leaves a job alone until it has devices again.
UPDATE jobs SET witness = -1 WHERE NOT EXISTS (SELECT 1 FROM streams
    WHERE streams.build = jobs.build AND streams.kind = jobs.kind AND devices > 0
    AND (streams.package = jobs.package OR streams.kind IN ('boot', 'simpleperf')));

CREATE INDEX results_held ON results (job) WHERE held = 1;

CREATE TRIGGER job_deleted AFTER DELETE ON jobs
BEGIN INSERT OR IGNORE INTO stale_names VALUES (1); END;
