#include "http/vitals.h"

#include <inttypes.h>
#include <sys/statvfs.h>

const double ack_bounds[ACK_BUCKETS] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                        0.25,  0.5,    1,     2.5,  5,     10};

void vitals_note_ack(struct vitals *vitals, size_t bytes, double seconds)
{
    vitals->upload_bytes += (int64_t)bytes;
    vitals->ack_seconds += seconds;
    for (size_t i = 0; i < ACK_BUCKETS; i++) {
        vitals->acks[i] += seconds <= ack_bounds[i];
    }
}

void vitals_measure_disk(struct vitals *vitals, const char *folder)
{
    struct statvfs facts;

    if (statvfs(folder, &facts) == 0) {
        vitals->free_disk = (int64_t)(facts.f_bavail * facts.f_frsize);
    }
}

bool vitals_check_disk(const struct vitals *vitals, const struct limits *limits, int64_t bytes,
                       struct error *error)
{
    return limits->min_free_disk == 0 || vitals->free_disk - bytes >= limits->min_free_disk ||
           error_set(error, ERROR_NO_SPACE,
                     "the disk is nearly full: %" PRId64 " MiB are free, and %" PRId64
                     " must stay so (limits.min_free_disk)",
                     vitals->free_disk >> 20, limits->min_free_disk >> 20);
}
