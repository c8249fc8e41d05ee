/* Shows a JSON array of objects to people, in aligned columns. */
#ifndef FLEETPROF_CLIENT_TABLE_H
#define FLEETPROF_CLIENT_TABLE_H

#include <cJSON.h>

enum column_kind {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_BYTES,
    COLUMN_SECONDS,
    COLUMN_LIST, /* an array, or an object as KEY=VALUE */
};

/* A table's columns end with a zeroed one. */
struct column {
    const char *heading;
    const char *key;
    enum column_kind kind;
};

/* Leaves out a column in which no row has a value, and says nothing if there is no row. */
void say_table(const cJSON *rows, const struct column *columns);
/* The same, after a blank line. */
void say_section(const cJSON *rows, const struct column *columns);

/* "8.1 MB". */
char *show_bytes(size_t bytes);

#endif
