-- An app's code serves on every build, so it is looked up by its package.
CREATE INDEX jars_by_package ON jars (package);

-- An APK is never a boot jar. One that was added without a package is the unnamed app's.
UPDATE jars SET role = 'app' WHERE role = 'boot' AND lower(name) LIKE '%.apk';

-- A minified app's mapping is stored as a dex entry is, in reduced form. NULL if it has none.
ALTER TABLE jars ADD COLUMN mapping TEXT REFERENCES dex_entries;
CREATE INDEX jars_by_mapping ON jars (mapping);
ALTER TABLE result_code ADD COLUMN mapping TEXT;
CREATE INDEX result_code_by_mapping ON result_code (mapping);
