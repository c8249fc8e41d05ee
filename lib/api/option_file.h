/* A file that a merge option names: sent along, stored with the daemon, or on its disk. */
#ifndef FLEETPROF_API_OPTION_FILE_H
#define FLEETPROF_API_OPTION_FILE_H

#include "base/fields.h"

#define STORED_PREFIX "stored:"

enum {
    /* For one file on the daemon's disk, and for all of an ART merge's files together. */
    MAX_OPTION_FILE_BYTES = 128 << 20
};

enum file_source {
    FILE_ABSENT,
    FILE_SENT,
    FILE_STORED,
    FILE_ON_DISK, /* only the configuration may name one */
};

/* Its text and bytes are in the arena of the options. */
struct option_file {
    enum file_source source;
    const char *name;
    struct span content; /* once it is loaded */
    int64_t version;     /* of a stored file */
};

struct option_files {
    struct option_file *at;
    size_t count;
};

extern const struct field_type field_file;  /* struct option_file */
extern const struct field_type field_files; /* struct option_files */

/* Adds their content to what field_file or field_files wrote of them. */
void option_files_embed(struct option_files files, cJSON *written);

#endif
