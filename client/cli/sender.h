/* Posts a list of files, goes on after one that is refused, and keeps the score. */
#ifndef FLEETPROF_CLIENT_SENDER_H
#define FLEETPROF_CLIENT_SENDER_H

#include "output.h"

struct upload {
    const char *path;
    cJSON *query;
};

struct uploads {
    LIST_FIELDS(struct upload);
};

struct sending {
    const char *route;
    size_t parallel;
    bool takes_long;
    struct uploads uploads;

    /* Filled by send_all(). */
    cJSON *files; /* for each upload, in order: "file", the query, and the answer or "error" */
    size_t accepted;
    size_t refused;
    size_t postponed;       /* failed in a way that may pass */
    size_t not_tried;       /* because the daemon would not have taken them either */
    struct failure failure; /* the first of the worst kind */
};

/* Complains about each file that fails. */
void send_all(struct sending *sending);

/* The counts, the files and any failure, for --json. */
cJSON *sending_document(const struct sending *sending);
/* "; 1 refused; 2 not tried", or "". */
const char *sending_shortfall(const struct sending *sending);

#endif
