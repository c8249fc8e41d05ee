/* How the daemon is doing, apart from what the store knows. The loop owns it; routes see a copy. */
#ifndef FLEETPROF_HTTP_VITALS_H
#define FLEETPROF_HTTP_VITALS_H

#include "config/config.h"
#include "http/errors.h"

enum {
    ACK_BUCKETS = 13
};

/* Upper bounds, in seconds. */
extern const double ack_bounds[ACK_BUCKETS];

struct vitals {
    int64_t started;
    int64_t connections;
    int64_t timeouts;
    int64_t upload_bytes_held;
    int64_t answer_bytes_held;
    int64_t free_disk;

    int64_t requests[ERROR_CODES]; /* answered, by outcome */
    int64_t uploads[ERROR_CODES];
    int64_t upload_bytes;
    int64_t acks[ACK_BUCKETS]; /* each counts those within its bound */
    double ack_seconds;

    int64_t fault_time; /* of the last failure of memory or storage; 0 for none */
    struct error fault;
    struct error reload; /* ERROR_NONE unless the last reload failed */
};

void vitals_note_ack(struct vitals *vitals, size_t bytes, double seconds);
void vitals_measure_disk(struct vitals *vitals, const char *folder);
/* ERROR_NO_SPACE if storing `bytes` more would leave too little free. */
bool vitals_check_disk(const struct vitals *vitals, const struct limits *limits, int64_t bytes,
                       struct error *error);

#endif
