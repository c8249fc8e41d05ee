/* How requests turn out: what each error is in HTTP, the counters, and the record of uploads. */
#ifndef FLEETPROF_HTTP_OUTCOMES_H
#define FLEETPROF_HTTP_OUTCOMES_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "config/config.h"
#include "store/listings.h"

enum {
    ERROR_CODES = ERROR_CORRUPT + 1
};

struct error_kind {
    const char *name;
    unsigned status;
    unsigned retry_seconds; /* 0 if waiting does not help */
};

/* By code. ERROR_NONE is 200. Any thread. */
extern const struct error_kind error_kinds[ERROR_CODES];

/* Appends the body of an error's answer. Returns false if memory runs out. */
bool error_render(const struct error *error, struct buffer *out);

enum {
    ACK_BUCKETS = 13
};

/* The upper bounds, in seconds, of the histogram of how long uploads wait for their answer. */
extern const double ack_bounds[ACK_BUCKETS];

/* How the daemon is doing, apart from what the store knows. The loop owns it; routes see a copy. */
struct vitals {
    int64_t started;
    int64_t connections;
    int64_t timeouts;
    int64_t upload_bytes_held;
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

/*
 * Notes accepted and refused uploads in memory, and hands them to the store about once a second.
 * The store has one such write at a time, however large a flood is. What does not fit meanwhile is
 * only counted. It starts zeroed, outlives the store, and belongs to the loop's thread.
 */
struct arrivals {
    struct arrival_batch *waiting;
    int64_t last_write;
    atomic_int writing; /* batches that the store has */
};

/* Who sent an upload. The names may be NULL, and are copied. */
struct arrival {
    int64_t token;            /* as in a struct refusal_record */
    const char *bound_device; /* the only one that the caller's token or certificate allows */
    const char *device;
    const char *build;
};

/* `outcome` is ERROR_NONE for an accepted upload. */
void arrivals_note(struct arrivals *arrivals, struct arrival arrival, const struct error *outcome);
/* For a timer. `now` is monotonic. */
void arrivals_tick(struct arrivals *arrivals, struct store *store, int64_t now);
/* Hands what is waiting to the store now, so that it comes before any later write. */
void arrivals_write(struct arrivals *arrivals, struct store *store);

#endif
