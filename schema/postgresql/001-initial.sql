-- What PostgreSQL needs after the shared migration of this number.

-- A row for each migration that has been applied.
CREATE TABLE fleetprof_schema (applied TIMESTAMPTZ NOT NULL DEFAULT now());

-- These are compact or compressed already.
ALTER TABLE samples ALTER items SET STORAGE EXTERNAL;
ALTER TABLE journal ALTER entries SET STORAGE EXTERNAL;
ALTER TABLE tallies ALTER counts SET STORAGE EXTERNAL;
ALTER TABLE dex_entries ALTER deflated SET STORAGE EXTERNAL;
ALTER TABLE result_files ALTER content SET STORAGE EXTERNAL;

-- Most samples then stay in their row, which spares a second table and its index.
ALTER TABLE samples SET (toast_tuple_target = 8160);
ALTER TABLE journal SET (toast_tuple_target = 8160);
