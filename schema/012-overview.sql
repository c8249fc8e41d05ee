-- The status, the metrics and `attention` find the rows that matter without reading the others.
CREATE INDEX jobs_held ON jobs (id) WHERE hold <> '';
CREATE INDEX jobs_failed ON jobs (id) WHERE outcome = 'failed';
CREATE INDEX jobs_without_package ON jobs (id) WHERE package = '';
CREATE INDEX results_pinned ON results (id) WHERE pinned = 1;
