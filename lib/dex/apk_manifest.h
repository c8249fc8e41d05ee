/* Reads an app's package from AndroidManifest.xml, as an APK holds it: compiled. Any thread. */
#ifndef FLEETPROF_DEX_APK_MANIFEST_H
#define FLEETPROF_DEX_APK_MANIFEST_H

#include "base/utf8.h"

/* Letters, digits, underscores and dots, as the installer demands. */
struct package_name {
    char text[LABEL_MAX_BYTES + 1];
};

/* ERROR_BAD_FILE if the manifest is damaged or names no package. */
bool apk_manifest_package(struct span manifest, struct package_name *package, struct error *error);

#endif
