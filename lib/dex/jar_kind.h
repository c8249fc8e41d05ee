/* Tells by its content what a file sent as code is. A near miss is refused with its cure. */
#ifndef FLEETPROF_DEX_JAR_KIND_H
#define FLEETPROF_DEX_JAR_KIND_H

#include "archive/zip_read.h"

enum jar_kind {
    JAR_KIND_DEX,
    JAR_KIND_ZIP,     /* a jar or APK, with or without dex files */
    JAR_KIND_ARCHIVE, /* a zip of those */
};

/* Goes by the first bytes, so it takes an archive for JAR_KIND_ZIP. */
bool jar_kind_of_file(FILE *file, enum jar_kind *kind, struct error *error);
bool jar_kind_of_zip(const struct zip_reader *zip, enum jar_kind *kind, struct error *error);

/* Whether the entry of an archive is one of its jars or APKs. */
bool jar_path_is_member(const char *path);

#endif
