/* Reads the rows of a CSV file, as RFC 4180 has them but with any line ending and separator. */
#ifndef FLEETPROF_CLIENT_CSV_H
#define FLEETPROF_CLIENT_CSV_H

#include "text.h"

struct csv {
    const char *at; /* the text still to read, up to a zero */
    char separator;
    size_t line; /* of `at`, from 1 */
};

struct csv_row {
    struct strings cells; /* unquoted, and without blanks around them */
    size_t line;          /* where it starts */
    const char *fault;    /* NULL if its quotes are in order */
};

/* False at the end. */
bool csv_read(struct csv *csv, struct csv_row *row);

/* Steps over one byte, or over CR LF, and counts the lines. */
void csv_step(struct csv *csv);

#endif
