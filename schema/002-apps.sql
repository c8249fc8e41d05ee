-- An app's code serves on every build, so it is looked up by its package.
CREATE INDEX jars_by_package ON jars (package);

-- An APK is never a boot jar. One that was added without a package is the unnamed app's.
UPDATE jars SET role = 'app' WHERE role = 'boot' AND lower(name) LIKE '%.apk';

-- Jars from a flat system_server.zip or a firmware's folders had been taken for boot jars, and
-- mainline jars for boot jars or system server's. Their names are all that is left to go by.
UPDATE jars SET role = 'system-server' WHERE role = 'boot'
    AND (name LIKE 'service-%.jar' OR name LIKE '%-service.jar'
         OR name = 'com.android.location.provider.jar');
UPDATE jars SET role = 'mainline' WHERE role <> 'app'
    AND (name LIKE 'framework-connectivity%.jar' OR name LIKE 'framework-pdf%.jar'
         OR name LIKE 'framework-permission%.jar'
         OR name IN (
            'android.net.ipsec.ike.jar', 'conscrypt.jar', 'framework-adservices.jar',
            'framework-appsearch.jar', 'framework-bluetooth.jar',
            'framework-configinfrastructure.jar', 'framework-devicelock.jar',
            'framework-healthfitness.jar', 'framework-mediaprovider.jar',
            'framework-ondevicepersonalization.jar', 'framework-profiling.jar',
            'framework-scheduling.jar', 'framework-sdkextensions.jar', 'framework-sdksandbox.jar',
            'framework-statsd.jar', 'framework-tethering.jar', 'framework-uwb.jar',
            'framework-virtualization.jar', 'framework-wifi.jar', 'updatable-media.jar'));

-- A minified app's mapping is stored as a dex entry is, in reduced form. NULL if it has none.
ALTER TABLE jars ADD COLUMN mapping TEXT REFERENCES dex_entries;
CREATE INDEX jars_by_mapping ON jars (mapping);
ALTER TABLE result_code ADD COLUMN mapping TEXT;
CREATE INDEX result_code_by_mapping ON result_code (mapping);
