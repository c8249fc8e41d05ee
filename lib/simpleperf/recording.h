/*
 * A simpleperf recording, from a protobuf report or perf.data, as weights of Java methods.
 * A method is "android.os.MessageQueue.next", so overloads are one. One thread at a time.
 */
#ifndef FLEETPROF_SIMPLEPERF_RECORDING_H
#define FLEETPROF_SIMPLEPERF_RECORDING_H

#include "base/intern_table.h"

enum {
    RECORDING_MAX_EVENTS = 256,
    RECORDING_MAX_NAME_BYTES = 4096,
    RECORDING_MAX_COSTS = 300000, /* each takes a few hundred bytes on its way to the store */
};

/*
 * A sample adds to the self weight of its innermost Java frame, and once to the inclusive weight of
 * each method on its stack.
 */
enum weight_column {
    WEIGHT_SELF,
    WEIGHT_SELF_SAMPLES,
    WEIGHT_INCLUSIVE,
    WEIGHT_INCLUSIVE_SAMPLES,
    WEIGHT_COUNT
};

/*
 * What one process spent in one method. The empty method stands for the whole process: its self
 * weight is that of the samples with a Java frame, and its inclusive weight that of all.
 */
struct cost {
    const char *event;
    const char *package; /* NULL if nothing tells */
    const char *method;
    uint64_t weights[WEIGHT_COUNT];
};

struct recording {
    VEC(struct cost) costs;  /* of the processes that ran Java */
    const char *own_package; /* that the file names; may be NULL */
    uint64_t identity;       /* a hash of the samples, so the same in either format */
    struct arena arena;
};

bool is_recording(struct span file);

/*
 * `package`, unless NULL, names the app of a recording of one app; else the file does, or each
 * process's name. The recording needs recording_fini() even after a failure.
 */
bool recording_read(struct recording *recording, struct span file, const char *package,
                    size_t max_inflated, struct error *error);
void recording_fini(struct recording *recording);

#endif
