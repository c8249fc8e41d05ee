/*
 * Stores a sample's call facts, in about 13 bits each. A function that returns a bool is false if
 * memory runs out. One thread at a time for a coder.
 */
#ifndef FLEETPROF_ART_CALL_CODE_H
#define FLEETPROF_ART_CALL_CODE_H

#include "art/method_bits.h"

/* The distinct values of one part of the calls. A call has just the rank of its value. */
struct alphabet {
    struct index_list symbols; /* by rank */
    unsigned width;            /* of a rank, in bits */
    /* For encoding; by symbol. */
    struct bit_string is_used;
    struct index_list ranks;
};

/* A few calls, taken apart. A loop over all of them is turned into vector instructions. */
enum {
    CALL_BATCH = 16
};

struct call_batch {
    uint32_t methods[CALL_BATCH];
    uint32_t steps[CALL_BATCH];
    uint32_t receivers[CALL_BATCH];
};

/* Memory that is reused from one sample to the next. Starts zeroed. */
struct call_coder {
    struct index_list callers; /* the methods that have calls */
    struct bit_string among_methods;
    struct bit_string among_hot;
    struct alphabet steps;
    struct alphabet receivers;
    /* For encoding. */
    VEC(struct call_batch) batches;
    struct bit_string is_caller; /* by index */
    /* For decoding. */
    struct index_set caller_set;
    struct bit_string records;
};

void call_coder_fini(struct call_coder *coder);

/* Appends all but the number of the sorted calls. `methods` and `names` are the same sample's. */
bool calls_put(struct call_coder *coder, const struct facts *calls,
               const struct method_bits *methods, size_t names, struct buffer *out);
/* Fills the empty `calls`. Damage is marked on the cursor. */
bool calls_get(struct call_coder *coder, struct facts *calls, size_t count,
               const struct method_bits *methods, size_t names, struct cursor *in);

#endif
