/* Reads a list of uploads from a CSV file that a spreadsheet saved. Does no I/O. */
#ifndef FLEETPROF_CLIENT_MANIFEST_H
#define FLEETPROF_CLIENT_MANIFEST_H

#include "text.h"

enum {
    MANIFEST_MAX_BYTES = 64 << 20,
    MANIFEST_MAX_COLUMNS = 256,
    MANIFEST_MAX_LABELS = 64, /* of one row */
};

struct manifest_row {
    size_t line;
    const char *fault; /* what is wrong with the row, or NULL */
    const char *file;  /* with forward slashes */
    /* NULL where the cell is empty or the column missing. */
    const char *device;
    const char *build;
    const char *package;
    struct strings labels; /* KEY=VALUE */
};

struct csv_manifest {
    VEC_FIELDS(struct manifest_row);
    const char *fault; /* what is wrong with the file as a whole, or NULL */
};

/* A NUL must follow the content. */
struct csv_manifest manifest_parse(struct span content);

/* Whether one of the labels has the key of this KEY=VALUE. */
bool labels_have_key(const struct strings *labels, const char *label);

#endif
