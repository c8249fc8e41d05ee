/*
 * Encodes, decodes and unites samples, the compact blobs in which the store and the agent keep a
 * device's items. Equal items give equal bytes. Any thread, but one at a time for a uniter.
 */
#ifndef FLEETPROF_ART_SAMPLE_H
#define FLEETPROF_ART_SAMPLE_H

#include "api/sample_size.h"
#include "art/items.h"
#include "base/cursor.h"

/* In what an upload added to a sample: the method gained these flags, but has voted before. */
#define METHOD_VOTED (UINT32_C(1) << 31)

/* Appends sorted items. */
bool sample_encode(const struct items *items, struct buffer *out, struct error *error);

/* Replaces `items`, whose names then point into the blob. A damaged blob is ERROR_CORRUPT. */
bool sample_decode(struct span blob, struct items *items, struct error *error);
/* The same, for a blob that goes on after the sample. */
bool sample_read(struct cursor *blob, struct items *items, struct error *error);
/* As sample_decode(), but only the methods and classes, which is quicker. */
bool sample_decode_votes(struct span blob, struct items *items, struct error *error);

/* Appends just the sample's names. */
bool sample_names(struct span blob, struct strings *names, struct error *error);

/* The votes are its methods and classes. */
struct sample_size sample_measure(struct span blob);

/* Memory that is reused from one call to the next. Starts zeroed. */
struct uniter {
    struct items old;
    struct items more;
    struct items united;
    struct items added;
};

void uniter_fini(struct uniter *uniter);

/* Appends the union to `united` and what is new to `added`; nothing to either if nothing is new. */
bool sample_unite(struct uniter *uniter, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error);

/* Renumbers named types for `names`, a sorted superset of the items' own. Keeps the order. */
bool items_use_names(struct items *items, const struct strings *names, struct error *error);

/* Adds just the names of `from`. */
static inline bool items_append_names(struct items *items, const struct items *from,
                                      struct error *error)
{
    return items_append(items, &(struct items){.names = from->names}, error);
}

#endif
