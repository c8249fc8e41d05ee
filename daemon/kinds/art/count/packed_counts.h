/*
 * The votes of the latest samples' methods, in a form that is quick to add to. They must be moved
 * elsewhere before a count can overflow. Starts zeroed; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H
#define FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H

#include "kinds/art/count/tally.h"

enum {
    PACKED_MAX_SAMPLES = UINT8_MAX
};

struct packed_counts {
    struct packed_tables *tables;
    size_t samples;
    size_t places;             /* above that of every word of methods */
    size_t lanes;              /* that are in use */
    struct index_list methods; /* scratch, and what packed_counts_list() gives */
};

void packed_counts_fini(struct packed_counts *packed);

/* Whether the methods' indexes are low enough for the next function. They nearly always are. */
bool packed_counts_fit(const struct method_bits *methods);
/* Adds one sample's methods, of which there is at least one. False if memory runs out. */
bool packed_counts_add(struct packed_counts *packed, const struct method_bits *methods);

/* Lists the methods that have counts, in order. False if memory runs out. */
bool packed_counts_list(struct packed_counts *packed);
/* Adds the counts of one of those to `votes`. */
void packed_counts_read(const struct packed_counts *packed, uint32_t method,
                        struct method_votes *votes);
/* Empties it and keeps its memory. */
void packed_counts_clear(struct packed_counts *packed);

#endif
