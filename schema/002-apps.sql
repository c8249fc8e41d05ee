-- An app's code serves on every build, so it is looked up by its package.
CREATE INDEX jars_by_package ON jars (package);

-- An APK is never a boot jar. One that was added without a package is the unnamed app's.
UPDATE jars SET role = 'app' WHERE role = 'boot' AND lower(name) LIKE '%.apk';
