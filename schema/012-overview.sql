-- The status, the metrics and `attention` find the jobs that matter without reading the others.
CREATE INDEX jobs_held ON jobs (id) WHERE hold <> '';
CREATE INDEX jobs_failed ON jobs (id) WHERE outcome = 'failed';
CREATE INDEX jobs_without_package ON jobs (id) WHERE package = '';
