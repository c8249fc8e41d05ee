/*
 * Reads the encoding that samples had at first, which stores and agents still hold. It is for
 * sample.c, which has read the names already. Damage is marked on the cursor. Any thread.
 */
#ifndef FLEETPROF_ART_OLD_SAMPLE_H
#define FLEETPROF_ART_OLD_SAMPLE_H

#include "art/items.h"
#include "base/cursor.h"

struct item_counts {
    size_t methods;
    size_t facts[FACT_LIST_COUNT];
};

/* Fills `items`, which has only its names so far. False if memory runs out. */
bool old_sample_get(struct cursor *in, struct items *items);
void old_sample_count(struct cursor *in, struct item_counts *counts);

#endif
