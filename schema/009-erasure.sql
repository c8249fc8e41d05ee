-- A deletion no longer leaves copies of a name in SQLite's file. So from here on, stale_names has a
-- row only while the file has pages that something else wrote: an earlier release, or a restore.
DROP TRIGGER slot_deleted;
DROP TRIGGER stream_deleted;
DROP TRIGGER job_deleted;
INSERT INTO stale_names SELECT 1 WHERE EXISTS (SELECT 1 FROM builds) ON CONFLICT DO NOTHING;
