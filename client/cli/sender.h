/* Posts a list of files, goes on after one that is refused, and counts how they ended. */
#ifndef FLEETPROF_CLIENT_SENDER_H
#define FLEETPROF_CLIENT_SENDER_H

#include "output.h"

struct file_upload {
    const char *path;
    cJSON *query;
};

struct file_uploads {
    VEC_FIELDS(struct file_upload);
};

struct upload_run {
    const char *route;
    size_t parallel;
    bool takes_long;
    struct file_uploads uploads;

    /* Filled by upload_run_send(). */
    cJSON *files; /* for each upload, in order: "file", the query, and the answer or "error" */
    size_t accepted;
    size_t refused;
    size_t postponed;              /* failed in a way that may pass */
    size_t not_tried;              /* because the daemon would not have taken them either */
    struct client_failure failure; /* the first refusal, or else the first failure that may pass */
};

/* Complains about each file that fails. */
void upload_run_send(struct upload_run *run);

/* The counts, the files and any failure, for --json. */
cJSON *upload_run_document(const struct upload_run *run);
/* "; 1 refused; 2 not tried", or "". */
const char *upload_run_shortfall(const struct upload_run *run);

#endif
